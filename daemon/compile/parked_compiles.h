/* The daemon's parked compilers, by the compile that they belong to. They use only memory that no
 * job has claimed, and the least recently used go first. Any thread. */
#pragma once

#include "base/list.h"
#include "daemon/compile/parked_pass.h"

typedef struct ParkedCompile {
    Arena *arena;
    const char *name;
    Digest key;
    const char *unique_prefix; /* which all its passes were started with */
    int64_t edited_since_ns;   /* as in ParkOrder */
    VEC(ParkedPass) passes;
    TAILQ_ENTRY(ParkedCompile) place;
} ParkedCompile;

typedef struct ParkedCompiles ParkedCompiles;

ParkedCompiles *parked_compiles_create(void);
void parked_compiles_destroy(ParkedCompiles *all);

/* The caller has it alone, until it gives it back or ends it. It is a new one, with no compilers
 * and a NULL prefix, unless one of that name has that key. */
ParkedCompile *parked_compiles_take(Services *services, const char *name, const Digest *key,
                                    size_t pass_count);
void parked_compiles_give_back(Services *services, ParkedCompile *compile);
void parked_compile_end(ParkedCompile *compile);
/* Ends those of that name, or with NULL all. */
void parked_compiles_forget(Services *services, const char *name);
/* Ends as many as it takes to leave the jobs their memory. */
void parked_compiles_make_room(Services *services);

typedef struct {
    unsigned passes;
    uint64_t memory;
} ParkedLoad;

ParkedLoad parked_compiles_load(ParkedCompiles *all);
