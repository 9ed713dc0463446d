#include "proto/engine/construct.h"

static const struct {
    const char *name;
    bool needs_whole_program, is_sanitizer;
} rows[CONSTRUCT_COUNT] = {
    [CONSTRUCT_NONE] = { "", .needs_whole_program = false },
    [CONSTRUCT_ESIMD] = { "ESIMD", .needs_whole_program = false },
    [CONSTRUCT_INVOKE_SIMD] = { "invoke_simd", .needs_whole_program = true },
    [CONSTRUCT_ADDRESS_SANITIZER] = { "the address sanitizer", .is_sanitizer = true },
    [CONSTRUCT_MEMORY_SANITIZER] = { "the memory sanitizer", .is_sanitizer = true },
    [CONSTRUCT_THREAD_SANITIZER] = { "the thread sanitizer", .is_sanitizer = true },
    [CONSTRUCT_VIRTUAL_FUNCTIONS] = { "virtual functions", .needs_whole_program = true },
    [CONSTRUCT_JOINT_MATRIX] = { "joint_matrix", .needs_whole_program = false },
    [CONSTRUCT_PRIVATE_ALLOCA] = { "private_alloca", .needs_whole_program = false },
    [CONSTRUCT_PIPES] = { "pipes", .needs_whole_program = false },
    [CONSTRUCT_BINDLESS_IMAGES] = { "bindless images", .needs_whole_program = false },
    [CONSTRUCT_FP_ACCURACY] = { "-ffp-accuracy", .needs_whole_program = false },
    [CONSTRUCT_UNKNOWN] = { "an unknown SYCL construct", .needs_whole_program = false },
    [CONSTRUCT_UNKNOWN_MARK] = { "an unknown mark", .needs_whole_program = false },
};

const char *construct_name(Construct construct)
{
    return rows[construct].name;
}

bool construct_needs_whole_program(Construct construct)
{
    return rows[construct].needs_whole_program;
}

bool construct_is_sanitizer(Construct construct)
{
    return rows[construct].is_sanitizer;
}
