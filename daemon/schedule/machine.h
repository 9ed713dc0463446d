/* What this process may use of the machine, by its affinity mask and its cgroup. */
#pragma once

#include <stdint.h>

unsigned machine_cpus(void);
uint64_t machine_memory(void);
