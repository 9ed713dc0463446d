/* What a command and its children really did, as syclink-observe reports it on descriptor 3. */
#pragma once

#include "base/path_metadata.h"

enum { OBSERVATION_FD = 3 };

/* One file that was run. If it ran several times, this tells of the last. */
typedef struct {
    const char *path;       /* as it was asked for */
    const char *executable; /* the real file; for a script, its interpreter */
    bool is_script;
    Strings args, env;
} ObservedProgram;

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

/* Each text is "" when there is nothing to say. */
typedef struct {
    VEC(ObservedProgram) programs; /* the command itself is first */
    FileAccesses accesses;
    Strings variables;        /* the names that getenv was asked for */
    bool missed_variables;    /* some program's calls of getenv could not be seen */
    const char *untraceable;  /* something it did that hides what it read */
    const char *failed_write; /* why a write failed or fell short, whatever the exit status */
    const char *started;      /* the program at whose start the write sandbox stopped it */
    const char *denied_path;  /* the path at which the write sandbox stopped it */
    bool denied_write;        /* that was for a write, and not for a file of the user's */
} Observation;

Bytes observation_encode(const Observation *seen, Arena *arena);
/* False when the command was not observed. */
bool observation_decode(Bytes encoded, Arena *arena, Observation *seen);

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
    OBSERVE_IF_POSSIBLE, /* where tracing is forbidden, the command runs all the same */
    OBSERVE_OR_SKIP,
    /* The same, but leaves out the dynamic loader's search for the command's libraries. That is
     * four fifths of a short job's calls, and is the same each time that one program starts. */
    OBSERVE_ONCE_LOADED,
    /* Like OBSERVE_OR_SKIP, but blind to reading, which is most of what a compiler's calls do. */
    OBSERVE_EFFECTS,
    OBSERVE_MODE_COUNT,
} ObserveMode;

/* The command line that runs `command` under syclink-observe, which ends as the command does. */
Strings observed_command(Arena *arena, const Strings *command, const WriteSandbox *sandbox,
                         ObserveMode mode);
