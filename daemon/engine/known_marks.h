/* The marks that DPC++'s IR may bear and still be linked by the engine. A mark is anything that
 * tells sycl-post-link or the SPIR-V translator what to do, beside the instructions themselves. */
#pragma once

#include <stdbool.h>

typedef enum {
    MARK_ATTRIBUTE, /* "name=value", of a function, a parameter, a call or a variable */
    MARK_FUNCTION_METADATA,
    MARK_VARIABLE_METADATA,
    MARK_INSTRUCTION_METADATA,
    MARK_MODULE_METADATA,
    MARK_LOOP_HINT,
    MARK_ANNOTATION,
} MarkKind;

bool mark_is_known(MarkKind kind, const char *text);
/* As a message has it: "the attribute". */
const char *mark_kind_name(MarkKind kind);
