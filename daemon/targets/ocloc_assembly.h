/* Putting the compiles of single devices together into what ocloc writes and prints for a list. */
#pragma once

#include "base/text.h"
#include "daemon/targets/ocloc_command.h"

typedef struct {
    const char *name;     /* as ocloc prints it */
    const char *member;   /* of the archive */
    OclocCommand command; /* that compiles it alone */
} ListedDevice;

/* All that a list's result holds beside the module and its compiles. */
typedef struct {
    VEC(ListedDevice) devices;
    Bytes generic_ir; /* the last member, as written for another module; empty if there is none */
    const char *warnings; /* about the command, which are printed first */
    bool is_quiet;
} Assembly;

/* Learns it from two compiles of `command`: `whole`, and `loud`, which was made without -q.
 * It points into `whole`. False when those are not understood. */
bool assembly_learn(Arena *arena, const OclocCommand *command, OclocResult whole, OclocResult loud,
                    Assembly *assembly);
/* `parts` has a result for each device. False when one is not understood. */
bool assembly_apply(Arena *arena, const Assembly *assembly, Bytes spirv, const OclocResult *parts,
                    OclocResult *whole);
