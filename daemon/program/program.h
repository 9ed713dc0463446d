/* A program as its summaries show it. Nothing in this directory loads IR.
 *
 *     summarise.h   what each module defines and uses
 *     resolve.h     which modules take part, which definitions prevail, and the roots
 *     closure.h     everything that some roots reach
 *     split.h       roots -> images, each a closure
 *     pieces.h      a large image -> small ones
 *
 * The last four work on memory alone. They leave marks in the program, so one thread at a time. */
#pragma once

#include "base/map.h"
#include "cache/digest.h"
#include "proto/engine/summary.h"

typedef enum {
    USE_WHOLE,   /* an input, or a member under --whole-archive */
    USE_MEMBER,  /* whole, if it defines something that is missing */
    USE_LIBRARY, /* only the needed definitions */
} ModuleUse;

typedef struct Global Global;

typedef struct {
    const char *name;  /* for messages */
    struct Blob *blob; /* its IR, which only the engine reads */
    ModuleUse use;
    bool is_archived;         /* it is a member of an archive, whatever its use */
    bool wants_symbol_hashes; /* its code may go to many images */
    bool is_users_code;       /* in the launcher, which can do without the engine's summary of it */

    /* Set by program_summarise. */
    Summary summary;
    const char *why_unreadable; /* the engine's complaint, in place of a summary; else NULL */
    /* A digest of each symbol, then one of the rest; most modules have none. */
    VEC(Digest) symbol_hashes;

    /* Set by program_resolve. */
    size_t number;        /* its position in the program */
    bool included;        /* it takes part whole, so its kernels are roots */
    bool is_listed;       /* one of its definitions is; see Global */
    Global **globals;     /* for each symbol; NULL for a local one */
    Positions lists;      /* LLVM's own, such as llvm.used */
    Positions sanitizers; /* the symbols that it has for a sanitizer */
    Positions overridden; /* its weak definitions that do not prevail */

    /* Marks of program_closure, each the number of a walk. */
    uint32_t *visits;   /* for each symbol, the last walk that met it */
    uint32_t last_walk; /* the last walk that drew on this module */
    size_t place;       /* its position in that walk's closure */
} Module;

typedef VEC(Module *) Modules;

/* The old offload driver links a user's archives as it does these. */
static inline bool module_is_device_library(const Module *module)
{
    return module->use == USE_LIBRARY && !module->is_users_code;
}

/* One symbol of one module. */
typedef struct {
    Module *module;
    uint32_t index; /* in the module's summary */
} Site;

typedef VEC(Site) Sites;

/* One name, over all modules. */
struct Global {
    Site definition;    /* the one that prevails; no module when there is none */
    Site offer;         /* the first archive member that defines it, or no module */
    Site strong_offer;  /* the first whose definition is strong, or no module */
    bool is_root;       /* it is among the program's roots */
    bool is_listed;     /* the host link takes its file from an archive */
    bool is_held;       /* some image is sure to have it */
    uint32_t last_walk; /* the last walk that took a copy of it */
    bool reported;      /* it is undefined, and a walk has already judged that */
};

static inline const Symbol *site_symbol(Site site)
{
    return &site.module->summary.symbols.items[site.index];
}

/* What the engine cannot lower in the module as a whole, as a message has it; or NULL. */
const char *module_unsupported_name(const Module *module);
/* "kernel 'Fill' in a.o", for a message, in which a very long name is cut off. */
const char *site_describe(Arena *arena, Site site);
/* The same with the whole name, for a job. */
const char *site_label(Arena *arena, Site site);

typedef struct {
    /* Set by the caller. */
    Arena *arena;
    Modules modules;                         /* summarised, in the command line's order */
    Strings kept_symbols;                    /* roots that -u asks for */
    bool (*is_provided)(const char *symbol); /* by the target; NULL allows any undefined symbol */
    bool allows_duplicates;                  /* the first of two strong definitions then prevails */
    bool lowers_sycl;                        /* false when the vendor's tools can */
    bool splits_by_demands;                  /* false when they will */
    bool seeks_strong_members; /* a weak definition makes an archive's strong one take part */
    bool keeps_images_whole;   /* it parts no kernels that sycl-post-link would leave together */
    uint64_t piece_size;       /* the weight of a piece, for SPLIT_PIECES; 0 cuts nothing */
    /* The unrolled size that a piece must have of its own, and that of a heavy kernel alone. Both
     * are 0 if cost is no object. */
    uint64_t piece_price, kernel_price;
    bool joins_light_files; /* the vendor's tools will part them again, and start only once */

    /* Set by program_resolve. */
    Map globals;      /* a Global for each name that is not local */
    Sites roots;      /* what the images must export: as a rule, the kernels */
    bool has_aspects; /* some symbol needs one */

    /* Kept by program_closure. */
    uint32_t walks;                   /* the number of the latest walk */
    bool is_refused[CONSTRUCT_COUNT]; /* a walk has already reported the construct */
} Program;
