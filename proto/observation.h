/* What a command and its children really did, as syclink-observe reports it on descriptor 3. */
#pragma once

#include "base/path_metadata.h"
#include "base/protobuf.h"
#include "proto/messages.pb-c.h"

enum { OBSERVATION_FD = 3 };

/* The first time that one program looked at one path in one way. */
typedef struct {
    Look look;
    const char *path; /* absolute, or relative to the directory in which the command started */
    uint32_t program;
    PathMetadata metadata; /* just before the call */
} FileAccess;

typedef VEC(FileAccess) FileAccesses;

Bytes accesses_encode(const FileAccesses *accesses, Arena *arena);
bool accesses_decode(Bytes encoded, Arena *arena, FileAccesses *accesses);

/* False when the command was not observed; `refusal` then says why. */
bool observation_decode(Bytes encoded, Arena *arena, Observation *seen);
/* Each of them names one of its programs. */
bool observation_accesses(const Observation *seen, Arena *arena, FileAccesses *accesses,
                          Error *err);

/* Keeps a command from having effects that a second run of it would repeat. */
typedef struct {
    /* It is killed before it writes a path that starts otherwise. With none, there is no write
     * sandbox. */
    Strings writable;
    /* The user's directory, when it runs in another. It is killed once it seeks a file that is only
     * there. May be NULL. */
    const char *users_directory;
    bool is_single_program; /* it is killed before it starts another, as a wrapper would */
} WriteSandbox;

typedef enum {
    OBSERVE_IF_POSSIBLE, /* a command that cannot be observed runs all the same */
    OBSERVE_OR_SKIP,
    OBSERVE_MODE_COUNT,
} ObserveMode;

/* The command line that runs `command` under syclink-observe, which ends as the command does. */
Strings observed_command(Arena *arena, const Strings *command, const WriteSandbox *sandbox,
                         ObserveMode mode);

/* A compiler that parks itself, and forks a copy for each run (observe/stub/park.c). */
typedef struct {
    const char *source;      /* as its arguments spell it */
    int64_t edited_since_ns; /* a header that has changed since then counts as being edited */
    bool may_pad;            /* otherwise it parks only before it opens such a header */
} ParkOrder;

/* If the compiler's directory has this file when it starts, it holds the -fsycl-unique-prefix of
 * its command. Each copy then has the one that the file holds at that time, of the same length. */
#define PARK_UNIQUE_PREFIX_FILE "unique-prefix"

/* Its observer's standard input is a socket that takes these, and the other two streams are files.
 * The first run starts at once. After each, the observer writes the report anew and sends one byte,
 * or else it exits. It also exits when the socket is closed. */
typedef enum {
    PARK_RESUME = 'r',
    PARK_STOP = 's',    /* ends this run; a compiler on its way to parking gets there first */
    PARK_ABANDON = 'a', /* the same, but such a compiler is killed */
} ParkCommand;

/* It may write only in `directory`. */
Strings parked_command(Arena *arena, const Strings *command, const char *directory,
                       const ParkOrder *order);
