/* Follows a command and all its threads and children with ptrace. */
#pragma once

#include "observe/recorder.h"

/* Runs the command to its end, and gives its wait status. Whatever it has left running dies when
 * this process exits. False when it cannot be traced here; it has then not been started. */
bool tracer_run(const Strings *command, Filter filter, Recorder *recorder, int *wait_status);

/* Replaces this process by the command, or ends it as a shell would. */
_Noreturn void become_command(const Strings *command);
