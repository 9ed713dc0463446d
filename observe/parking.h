/* The observer's side of a parked compiler (observe/stub/park.c): which files count as edited, and
 * how to take the observation back to where the compiler parked, for each copy. */
#pragma once

#include "observe/recorder.h"

typedef struct {
    ParkOrder order; /* its source is NULL for any other command */
    bool has_opened_source;
    VEC(FileStamp) padded;
    Strings edited_headers;

    /* From when it has parked. */
    pid_t parked, copy; /* the second is 0 unless one runs */
    int line;           /* on which the parked compiler awaits its answer, or -1 */
    uint64_t memory, time_ms;
    RecorderMark mark;
    off_t printed[2]; /* the sizes of standard output and error */
} Parking;

/* Before the compiler starts. */
void parking_prepare(const Recorder *recorder, AccessLog *log);
/* The answer to NOTICE_IS_EDITED. */
int parking_judge_file(Parking *parking, Recorder *recorder, const char *path);
/* For NOTICE_PARKED. False if the process cannot be forked. */
bool parking_begin(Parking *parking, Recorder *recorder, const AccessLog *log, pid_t process);
/* Has it fork a copy. `line` must be open. */
void parking_resume(Parking *parking, Recorder *recorder, AccessLog *log);
/* For NOTICE_RESUMED. */
void parking_take_copy(Parking *parking, pid_t copy);
