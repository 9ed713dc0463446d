/* How the stub tells the observer what its program does. Any thread, also in a signal handler or
 * after vfork: nothing here takes a lock, keeps a descriptor or needs much stack. */
#pragma once

#include "observe/stub.h"

/* These are set before the program starts, and its forks inherit them. */
typedef struct {
    AccessLog *log;
    const char *stub_path;
    uintptr_t page_size;
    StartAnswer start; /* its first text is the program's executable */
} Observed;

extern Observed observed;

/* Exits if the observer has gone. */
void report_open_log(const char *stub_path);
/* Fills in `observed.start`. */
void report_start(void);

/* Returns 0, or the errno with which the call must fail. */
int report_notice(Notice notice, const char *text);
int report_look(int directory, const char *path, Look look);
/* `what` is a phrase such as "makes a 32-bit system call". */
_Noreturn void report_unsupported(const char *what);
