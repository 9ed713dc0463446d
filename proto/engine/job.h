/* What the daemon asks of an engine. Both are always of one build, so this has no version. */
#pragma once

#include "base/codec.h"
#include "base/protobuf.h"
#include "proto/engine/job.pb-c.h"

/* The first three carry an EngineJob. */
typedef enum {
    ENGINE_SUMMARISE = 1, /* gives a Summary, and writes the text if that merits symbol hashes */
    ENGINE_BUILD,         /* gives an ImageReport */
    ENGINE_PRINT,         /* writes the text, and gives nothing */
    ENGINE_ANSWER,
    ENGINE_REFUSED, /* u32 ErrorKind, text */
    ENGINE_CRASHED, /* u32 wait status */
} EngineMessage;

typedef enum {
    ROLE_UNUSED,
    ROLE_ROOT,      /* stays visible in the image */
    ROLE_NEEDED,    /* this copy goes into the image */
    ROLE_ELSEWHERE, /* used here, but another module's definition prevails */
} Role;

typedef struct {
    uint32_t symbol; /* its position in the module's summary */
    Role role;
    uint32_t name_size; /* a cheap proof that the position means the same to the engine */
} Choice;
_Static_assert(sizeof(Choice) == 3 * sizeof(uint32_t), "its bytes are keyed, so it has no padding");

typedef struct {
    VEC(Choice) choices;
} ModuleChoices;

typedef enum {
    PRODUCT_CODE,
    PRODUCT_BITCODE,           /* stops after post-link */
    PRODUCT_CODE_FROM_BITCODE, /* goes on from there, with that bitcode as the one module */
    PRODUCT_LINKED_TEXT,
} Product;

#define USE_THE_LAUNCHER "link with DPC++'s own tools instead: syclink icpx -fsycl ..."

#define DEBUG_INFO_EXTENSION "+SPV_KHR_non_semantic_info"
#define FAST_MATH_EXTENSION "+SPV_INTEL_fp_fast_math_mode"
#define PRINTF_EXTENSION "+SPV_EXT_relaxed_printf_string_address_space"
#define LOOP_CONTROLS_EXTENSION "+SPV_INTEL_unstructured_loop_controls"
