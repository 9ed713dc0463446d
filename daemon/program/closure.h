/* What one image must hold. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "daemon/program/program.h"
#include "proto/engine/job.h"

/* A wrong program is reported with several of its problems at once, as linkers do. */

/* Fails with ERR_INPUT and the first few of `problems`, if there are any. */
bool problems_report(Arena *arena, const Strings *problems, Error *err);

typedef VEC(ModuleChoices) ClosureChoices;

/* The roots of one image, and everything that they reach. */
typedef struct {
    Sites roots;
    Modules modules;        /* those that it draws on, the first root's first */
    ClosureChoices choices; /* for each of `modules`, what becomes of the symbols reached */
    Strings aspects;        /* the optional device features that any of it uses */
    bool has_spec_constants;
    uint64_t weight, size; /* of all that it takes */
    bool is_piece;         /* it was cut from a larger image */
    Sites state;           /* the prevailing definition of each mutable variable */
} Closure;

typedef VEC(Closure) Closures;

/* `roots` are distinct prevailing definitions of a resolved program. The closure lives in `arena`.
 * Adds a message for each undefined symbol or unsupported construct, once in the program's life, to
 * `problems`, which lives in the program's arena. */
Closure program_closure(Program *program, Arena *arena, Sites roots, Strings *problems);
/* The names of its roots that are kernels. */
Strings closure_kernels(Arena *arena, const Closure *closure);
/* Where files are taken together in runs of about four: whether this one starts a run. Its first
 * kernel decides by its name, so that an edit of one file regroups no others. */
bool closure_starts_run(const Closure *closure);
/* The first that it draws on and that the engine cannot read, or NULL. */
const Module *closure_unreadable_module(const Closure *closure);
/* "kernel 'Fill' in a.o and 3 more", which counts no variables. */
const char *closure_describe(Arena *arena, const Closure *closure);
