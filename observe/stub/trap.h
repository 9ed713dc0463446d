/* Handles SIGSYS: reports the system call that the filter has stopped, and then makes it. */
#pragma once

/* The first stub of a command also installs the filter, and exits if the kernel refuses that. */
void trap_install(void);
