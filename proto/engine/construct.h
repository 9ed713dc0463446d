/* The SYCL constructs that the engine recognises but cannot lower. The standalone linker refuses
 * them; DPC++'s own tools lower them. daemon/engine/sycl.c has the signs by which each is known. */
#pragma once

#include <stdbool.h>

typedef enum {
    CONSTRUCT_NONE,
    CONSTRUCT_ESIMD,
    CONSTRUCT_INVOKE_SIMD,
    CONSTRUCT_ADDRESS_SANITIZER,
    CONSTRUCT_MEMORY_SANITIZER,
    CONSTRUCT_THREAD_SANITIZER,
    CONSTRUCT_VIRTUAL_FUNCTIONS,
    CONSTRUCT_JOINT_MATRIX,
    CONSTRUCT_PRIVATE_ALLOCA,
    CONSTRUCT_PIPES,
    CONSTRUCT_BINDLESS_IMAGES,
    CONSTRUCT_FP_ACCURACY,
    CONSTRUCT_UNKNOWN,
    CONSTRUCT_UNKNOWN_MARK,
    CONSTRUCT_COUNT
} Construct;

/* As a message has it after "uses". */
const char *construct_name(Construct construct);
/* Whether DPC++'s tools must see the whole program to lower it, so that it cannot be linked in
 * parts. False for CONSTRUCT_NONE. */
bool construct_needs_whole_program(Construct construct);
/* A sanitizer gives each module tables that only the runtime reads, so no kernel leads to them. */
bool construct_is_sanitizer(Construct construct);
