/* The linked lists of <sys/queue.h>. Each item has a TAILQ_ENTRY named `place`. */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

#define list_each(item, list)                                                                      \
    for (__typeof__(&*TAILQ_FIRST(list)) item = TAILQ_FIRST(list); item;                           \
         (item) = TAILQ_NEXT(item, place))
