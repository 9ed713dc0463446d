/* What the resolver needs to know of one module, so that it never has to load IR. */
#pragma once

#include "base/codec.h"

/* The SYCL constructs that the engine recognises but cannot lower. The standalone linker refuses
 * them; DPC++'s own tools lower them. daemon/engine/sycl.c has the signs by which each is known. */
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

typedef enum {
    LINKAGE_UNDEFINED,
    LINKAGE_LOCAL,
    LINKAGE_INLINE, /* one of several equivalent copies: an inline function or a template */
    LINKAGE_WEAK,
    LINKAGE_STRONG,
    LINKAGE_COUNT
} Linkage;

enum {
    SYMBOL_FUNCTION = 1 << 0,
    SYMBOL_KERNEL = 1 << 1,
    SYMBOL_STATE = 1 << 2,       /* a mutable variable that lives in the image */
    SYMBOL_DISCARDABLE = 1 << 3, /* a library need not export it */
    SYMBOL_OPTIONAL = 1 << 4,    /* a weak reference, which may stay undefined */
    SYMBOL_LOWERED = 1 << 5,     /* undefined, but post-link replaces its uses */
    SYMBOL_CALLS_INDIRECTLY = 1 << 6,
    SYMBOL_MAY_BE_KERNEL = 1 << 7,   /* a function of a module that the engine cannot read */
    SYMBOL_HAS_ATTRIBUTES = 1 << 8,  /* a variable that has some, or may: a device global, say */
    SYMBOL_ADDRESS_MATTERS = 1 << 9, /* a constant that is not only read */
};

/* Of symbols in their summary. */
typedef VEC(uint32_t) Positions;

typedef struct {
    const char *name; /* "" for some locals */
    Linkage linkage;
    uint32_t flags;
    uint32_t weight;          /* a guess at the work of compiling it; see engine/summarise.c */
    uint32_t size;            /* its instructions, or the words of its data */
    uint32_t unrolled_size;   /* a guess at that after its `#pragma unroll` */
    uint32_t type_size;       /* of the types that it needs declared, counted like instructions */
    const char *source_id;    /* the sycl-module-id attribute, or "" */
    const char *demands;      /* what a kernel asks of its whole image, beside aspects */
    Construct unsupported;    /* what it is part of, if we cannot lower that */
    const char *unknown_mark; /* for CONSTRUCT_UNKNOWN_MARK, such as "the attribute 'x'"; else "" */
    Strings aspects;
    Positions references; /* the symbols that its definition uses */
} Symbol;

/* Symbols are in the order of ir_globals. */
typedef struct {
    const char *triple;
    bool has_debug_info;
    const char *unknown_mark; /* as a symbol's, but on the module as a whole */
    VEC(Symbol) symbols;
} Summary;

/* What cannot be lowered in the symbol, as a message has it. */
const char *symbol_unsupported_name(const Symbol *symbol);

Bytes summary_encode(const Summary *summary, Arena *arena);
/* The summary points into `encoded`. */
bool summary_decode(Bytes encoded, Arena *arena, Summary *summary);

/* Whether keying the module's images by single symbols can save anything: it has several kernels
 * or exports, and neither debug info nor a sanitizer, which tie each body to the rest of
 * the file. */
bool summary_merits_symbol_hashes(const Summary *summary);
