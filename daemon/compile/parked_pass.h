/* One pass's compiler as the daemon's child: parked between compiles, and forked for each
 * (observe/stub/park.c). It has the user's directory and variables, and none of the build's
 * descriptors. It is for the one compile that has taken it. */
#pragma once

#include "daemon/exec/attempt.h"

/* All zero while there is none. */
typedef struct {
    Arena *arena;
    Scratch scratch;
    const char *directory; /* of its own files */
    pid_t observer;        /* 0 until it has been started */
    int control, report, streams[2];
    uint64_t memory; /* 0 until it has parked */

    /* What it rests on. */
    Digest command;
    Strings env;
    Strings variables;           /* the names that it or a copy has asked for */
    Bytes accesses;              /* before it parked, encoded */
    DiscoveredInputs discovered; /* likewise */
} ParkedPass;

/* Or has lost its directory. It must then be ended. */
bool parked_pass_has_died(const ParkedPass *pass);
/* Ends a parked compiler unless it would have done the same for this compile, and then sets
 * *change to what differs. `command` covers its arguments and the files of ours that it reads
 * first. Afterwards there is a directory. */
bool parked_pass_check(Session *session, ParkedPass *pass, const Digest *command,
                       const char **change, Error *err);
/* Forks a copy, or starts the compiler if it is not parked yet. */
bool parked_pass_start(Session *session, ParkedPass *pass, const Strings *command,
                       const ParkOrder *order, Error *err);
/* Any thread, until parked_pass_await() has returned. */
void parked_pass_stop(const ParkedPass *pass, ParkCommand command);
/* The attempt is not observed if the compiler has died. */
bool parked_pass_await(Session *session, const ParkedPass *pass, Attempt *attempt, Error *err);
/* After each run. It ends the compiler unless that has parked, on reads that can be checked. */
bool parked_pass_learn(Session *session, ParkedPass *pass, const Tool *compiler,
                       const Attempt *attempt, Error *err);
/* One of those variables that has another value for this compile, or NULL. */
const char *parked_pass_changed_variable(const Session *session, const ParkedPass *pass,
                                         const Strings *names);
void parked_pass_end(ParkedPass *pass);
