/* Starting programs, never through a shell, and collecting what they print. */
#pragma once

#include "base/text.h"

#include <poll.h>
#include <sys/types.h>

/* Start from SPAWN_DEFAULTS. */
typedef struct {
    const char *path; /* NULL: look argv[0] up on our PATH */
    Strings argv;
    const Strings *env;    /* NULL: ours */
    const char *directory; /* NULL: ours */
    int fds[4];            /* the child's descriptors 0 to 3; -1 leaves one as it is */
    bool isolated;         /* own process group, default signals, no other descriptors */
    bool stays_in_group;   /* though it is isolated, so that the terminal's signals reach it */
    bool dies_with_thread; /* killed if the calling thread ends first */
} Spawn;

#define SPAWN_DEFAULTS .fds = { -1, -1, -1, -1 }

/* Fails with ERR_SYSTEM when the program cannot be executed. */
bool process_spawn(const Spawn *spawn, pid_t *pid, Error *err);
/* The status from waitpid. */
int process_wait(pid_t pid);
/* child_stop, for an isolated program that process_spawn has started. */
void process_stop(pid_t pid, int patience_ms);
/* A wait status as a shell reports it: 128 + the signal for a killed process. */
int process_exit_code(int wait_status);

/* A transcript is what a program printed: chunks of (u32 stream, bytes), in order. Transcripts
 * can be concatenated. */
void transcript_add(Buffer *transcript, int stream, Bytes text);
/* The text of one stream, or of both when `stream` is 0. */
const char *transcript_text(Arena *arena, Bytes transcript, int stream);
Bytes transcript_replace(Arena *arena, Bytes transcript, const char *old, const char *replacement);
void transcript_replay(Bytes transcript);

typedef struct {
    int cancel_fd;       /* the program is killed when this becomes readable; -1 for none */
    int64_t deadline_ns; /* likewise at this monotonic time; 0 for none */
} RunLimits;

typedef struct {
    int wait_status;
    bool timed_out;
    uint64_t peak_memory; /* resident, in bytes */
    Bytes transcript;     /* cut off at 64 MiB */
} RunResult;

/* Runs a program to its end, capturing each of stdout and stderr that `spawn` leaves at -1.
 * An isolated program's children end with it. A failing program is a result, not an error. */
bool process_run(Spawn spawn, RunLimits limits, Arena *arena, RunResult *result, Error *err);

/* The parts of process_run, for a loop that follows several programs. */

/* Between SIGTERM and SIGKILL, a program has this long to clean up. */
enum { STOP_GRACE_MS = 2000 };
enum { CHILD_STREAMS = 2 };

typedef struct {
    pid_t pid;
    pid_t everyone;           /* for kill(): its group if it has its own, and else its number */
    int pipes[CHILD_STREAMS]; /* from its stdout and stderr; -1 if not captured, or closed */
    Buffer transcript;
    size_t transcript_limit; /* what it prints beyond this is dropped */
} Child;

/* If it `captures`, then each of stdout and stderr that `spawn` leaves at -1. */
bool child_start(Spawn spawn, bool captures, Arena *arena, Child *child, Error *err);
/* The first fills in its part of a poll set, and the second reads what the poll found. */
void child_watch(const Child *child, struct pollfd watch[CHILD_STREAMS]);
void child_read(Child *child, const struct pollfd watch[CHILD_STREAMS]);
bool child_has_ended(const Child *child);
/* Kills whatever is left of it, and takes the rest of what it has printed. */
RunResult child_reap(Child *child);
/* Gives it `patience_ms` to end by itself, then sends SIGTERM, and then reaps it likewise. */
RunResult child_stop(Child *child, int patience_ms);
