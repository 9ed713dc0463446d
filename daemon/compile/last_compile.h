/* What a compile remembers of the last one of its object. It decides how the passes run, and never
 * what they make. */
#pragma once

#include "daemon/compile/integration.h"

/* What has turned out not to work with one command. */
typedef enum {
    LESSON_WRITES_OWN_FILES = 1, /* a pass does, so the driver must run it */
    LESSON_NO_PADDING = 2,       /* a compiler can park only before it opens an edited header */
    LESSON_NO_PARKING = 4,
    LESSON_WHOLE_HEADER = 8,     /* see integration_with_late_kernels() */
    LESSON_WHOLE_HOST_PASS = 16, /* its back end has something to say */
} Lesson;

typedef struct {
    int64_t started_ns; /* on the wall clock; 0 if there was none */
    Integration files;
    uint64_t peak_memory; /* of its largest pass; 0 if that is unknown */
    uint32_t lessons;
    uint32_t risky_words; /* that its source had, as bits */
    bool read_clock, used_prefix;
} LastCompile;

/* Notes which words of the source often make a parked compiler's run useless, such as `asm`. It
 * returns one that the last compile's source lacked, or NULL. */
const char *last_compile_note_words(LastCompile *last, const char *source);

/* `name` tells the compile from others, and `commands` is its compile_digest(). The files come back
 * with this compile's unique prefix. */
LastCompile last_compile_recall(Session *session, const Compile *compile, const char *name,
                                const Digest *commands);
void last_compile_remember(Session *session, const Compile *compile, const char *name,
                           const Digest *commands, const LastCompile *last);
