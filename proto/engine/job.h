/* What the daemon asks of an engine. Both are always of one build, so this has no version. */
#pragma once

#include "base/codec.h"

typedef enum {
    /* A module's path, and one for its text IR or "" -> a Summary. The text is written only if the
     * summary merits symbol hashes. */
    ENGINE_SUMMARISE = 1,
    ENGINE_BUILD, /* an ImageRecipe and ImageFiles -> an ImageReport */
    ENGINE_PRINT, /* a module's path, u32 1 to keep debug info, a path for its text -> nothing */
    ENGINE_ANSWER,
    ENGINE_REFUSED, /* u32 ErrorKind, text */
    ENGINE_CRASHED, /* u32 wait status */
} EngineMessage;

typedef enum {
    ROLE_UNUSED,
    ROLE_ROOT,      /* stays visible in the image */
    ROLE_NEEDED,    /* this copy goes into the image */
    ROLE_ELSEWHERE, /* used here, but another module's definition prevails */
    ROLE_COUNT
} Role;

typedef struct {
    uint32_t symbol; /* its position in the module's summary */
    Role role;
    uint32_t name_size; /* a cheap proof that the position means the same to the engine */
} Choice;

typedef struct {
    VEC(Choice) choices;
} ModuleChoices;

typedef enum {
    PRODUCT_CODE,
    PRODUCT_BITCODE,           /* stops after post-link */
    PRODUCT_CODE_FROM_BITCODE, /* goes on from there, with that bitcode as the one module */
    PRODUCT_LINKED_TEXT,
    PRODUCT_COUNT
} Product;

#define USE_THE_LAUNCHER "link with DPC++'s own tools instead: syclink icpx -fsycl ..."

#define DEBUG_INFO_EXTENSION "+SPV_KHR_non_semantic_info"
#define FAST_MATH_EXTENSION "+SPV_INTEL_fp_fast_math_mode"
#define PRINTF_EXTENSION "+SPV_EXT_relaxed_printf_string_address_space"
#define LOOP_CONTROLS_EXTENSION "+SPV_INTEL_unstructured_loop_controls"

/* With the content of its modules, this decides every byte of an image. */
typedef struct {
    Product product;
    const char *triple;
    const char *extensions; /* "+A,+B" */
    const char *processor;  /* "" for SPIR-V, and before emitting */
    bool debug_info, emulate_spec_constants;
    bool has_fallback; /* the vendor's tools link what the engine refuses */
    VEC(ModuleChoices) modules;
} ImageRecipe;

typedef struct {
    Strings modules;
    const char *output;
    /* The first module's digest, when many images in a row will start from it; else "". */
    const char *resident;
} ImageFiles;

typedef struct {
    bool unvalidated;
    uint64_t peak_memory;
    const char *warnings, *properties;
} ImageReport;

void put_image_recipe(Buffer *out, const ImageRecipe *recipe);
ImageRecipe get_image_recipe(Reader *in, Arena *arena);
void put_image_files(Buffer *out, const ImageFiles *files);
ImageFiles get_image_files(Reader *in, Arena *arena);
void put_image_report(Buffer *out, const ImageReport *report);
ImageReport get_image_report(Reader *in);
