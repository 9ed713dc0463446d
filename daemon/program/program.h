/* A program as its summaries show it. Nothing here loads IR.
 *
 *     program_summarise   what each module defines and uses
 *     program_resolve     which modules take part, which definitions prevail, and the roots
 *     program_split       roots -> images, each with the definitions that it needs
 */
#pragma once

#include "base/map.h"
#include "daemon/action/action.h"
#include "daemon/pipeline/options.h"
#include "daemon/tools/tool.h"
#include "proto/engine/job.h"
#include "proto/engine/summary.h"

typedef enum {
    USE_WHOLE,   /* an input, or a member under --whole-archive */
    USE_MEMBER,  /* whole, if it defines something that is missing */
    USE_LIBRARY, /* only the needed definitions */
} ModuleUse;

typedef struct Global Global;

typedef struct {
    const char *name; /* for messages */
    Blob *blob;
    ModuleUse use;
    Summary summary;
    VEC(Digest) outline; /* see outline.c; most modules have none */

    bool included;
    Global **globals;   /* for each symbol; NULL for a local one */
    uint32_t *visits;   /* for each symbol, the last walk that met it */
    uint32_t last_walk; /* the last walk that drew on this module, and its place there */
    size_t place;
} Module;

typedef VEC(Module *) Modules;

/* One symbol of one module. */
typedef struct {
    Module *module;
    uint32_t index;
} Site;

typedef VEC(Site) Sites;

/* One name, over all modules. */
struct Global {
    Site definition; /* the one that prevails; no module when there is none */
    Site offer;      /* the first archive member that defines it */
    uint32_t last_walk;
    Site chosen; /* the copy that the last walk took */
    bool reported, is_root;
};

/* The roots of one image, and everything that they reach. */
typedef struct {
    Sites roots;
    Modules modules;
    VEC(ModuleChoices) choices; /* for each of `modules` */
    Strings aspects;
    bool has_spec_constants;
    Sites state; /* the prevailing definition of each mutable variable */
} Closure;

typedef VEC(Closure) Closures;

typedef struct {
    Arena *arena;
    Modules modules;
    Strings kept_symbols;
    bool (*is_provided)(const char *symbol); /* by the target; NULL allows any undefined symbol */

    Map globals;
    Sites roots;
    uint32_t walks;
    bool lowers_sycl; /* false when the vendor's tools will */
    Strings refused_constructs;
} Program;

static inline const Symbol *site_symbol(Site site)
{
    return &site.module->summary.symbols.items[site.index];
}

/* An action of the engine on one module, with the engine as its context. */
Action *module_action(Session *session, const ActionKind *kind, const Tool *engine,
                      const Module *module, ActionRun *run);

/* These fail with ERR_INPUT when the program is wrong. */
bool program_summarise(Session *session, const Tool *engine, const Modules *modules, Error *err);
bool program_resolve(Program *program, Error *err);
/* After resolving: makes a library's kernel a root. `global` may be NULL. */
void program_keep_if_kernel(Program *program, Global *global);
bool program_split(Program *program, SplitMode mode, Closures *images, Error *err);

/* Adds a message for each undefined or unsupported symbol, once in the program's life, to
 * `problems`. */
Closure program_closure(Program *program, Sites roots, Strings *problems);
/* "kernel 'Fill' in a.o" */
const char *site_describe(Arena *arena, Site site);
/* Fails with the first few of `problems`, if there are any. */
bool program_report(Arena *arena, const Strings *problems, Error *err);
