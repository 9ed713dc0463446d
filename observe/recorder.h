/* Turns what the stubs report into an Observation. */
#pragma once

#include "base/map.h"
#include "observe/executable.h"
#include "observe/stub.h"
#include "proto/observation.h"

typedef struct {
    Arena *arena;
    WriteSandbox sandbox;
    const char *first_directory; /* where the command started */
    Observation observation;     /* the next two are added to it at the end */
    VEC(ObservedProgram) programs;
    FileAccesses accesses;
    Map seen;         /* what each file access found, by its look, program and path */
    Map processes;    /* by their ids; only those that have called execve */
    Map bundle_lists; /* the answers that are known */
    unsigned exec_count;
    uint32_t log_position;
} Recorder;

Recorder recorder_create(Arena *arena, WriteSandbox sandbox);
/* The next stub of that process is to load it. */
void recorder_expect(Recorder *recorder, pid_t process, Executable executable);
/* Takes the new entries, up to the first that is incomplete. */
void recorder_read_log(Recorder *recorder, const AccessLog *log);
/* The answer lies in `arena`. False when the command must be killed: it has reached the write
 * sandbox, or cannot go on under the stub. */
bool recorder_take_notice(Recorder *recorder, Arena *arena, pid_t process, const Notice *notice,
                          const char *text, Bytes *answer);
/* Once no process of the command is left. */
void recorder_finish(Recorder *recorder, const AccessLog *log);

/* What had been observed when a compiler parked. */
typedef struct {
    Observation observation;
    size_t access_count;
    int failed_write;
} RecorderMark;

RecorderMark recorder_mark(const Recorder *recorder, const AccessLog *log);
/* Forgets all that came after, and empties the log. No stub may be using that. */
void recorder_rewind(Recorder *recorder, AccessLog *log, const RecorderMark *mark);
