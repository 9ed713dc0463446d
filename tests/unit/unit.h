#pragma once

#include "base/files.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

#define assert_joined(arena, list, expected)                                                       \
    assert_string_equal(strings_join((arena), (list), "|"), (expected))
