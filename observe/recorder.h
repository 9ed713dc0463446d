/* Turns the calls of the observed threads into an Observation. */
#pragma once

#include "base/map.h"
#include "observe/bundle_lists.h"
#include "observe/calls.h"
#include "proto/observation.h"

#include <sys/types.h>

typedef struct {
    Arena *arena;
    WriteSandbox sandbox;
    const char *first_directory; /* where the command started */
    Observation observation;     /* the next two are added to it at the end */
    VEC(ObservedProgram) programs;
    FileAccesses accesses;
    Map seen;         /* of each file access: its look, program and path */
    Map bundle_lists; /* the answers that are known */
    unsigned exec_count;
} Recorder;

enum { NO_PROGRAM = -1 };

typedef struct {
    pid_t id;
    int program;            /* its place in the observation; NO_PROGRAM before the first exec */
    const char *exec_path;  /* what it last tried to run */
    int written_fd;         /* by the call that it is in */
    uint64_t size_to_write; /* likewise; 0 when that is not known */
    ListRequest listing;    /* if it is a bundler whose answer we want; else all NULL */
} Thread;

typedef enum {
    VERDICT_GO_ON,
    VERDICT_SHOW_RESULT, /* call recorder_call_ended when the call returns */
    VERDICT_KILL,        /* it has reached the write sandbox */
} Verdict;

Recorder recorder_create(Arena *arena, WriteSandbox sandbox);
Verdict recorder_call_began(Recorder *recorder, Thread *thread, const Call *call);
void recorder_call_ended(Recorder *recorder, const Thread *thread);
void recorder_program_began(Recorder *recorder, Thread *thread);
void recorder_thread_ended(Recorder *recorder, const Thread *thread, int wait_status);
