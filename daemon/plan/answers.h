/* Remembers the job lists that a driver has given, for as long as it would give them again. */
#pragma once

#include "daemon/plan/probe.h"

/* What is asked, and how. */
typedef struct Question Question;
struct Question {
    ClientSide *client;
    /* Runs the driver. With no `input_names` afterwards, the answer is not remembered. */
    bool (*ask)(Question *question, Probe *probe, Error *err);
    void *context;
    const Job *wrapper;  /* if it is this clang-linker-wrapper that is asked; else NULL */
    Strings input_names; /* the arguments of its jobs, among which are the link's inputs */
};

/* The remembered answer, if all that decided it is unchanged, or else a new one. */
bool answer_find(Question *question, DriverAnswer *answer, Error *err);
