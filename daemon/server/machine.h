/* What this process may use of the machine, by its affinity mask and its cgroup. */
#pragma once

unsigned machine_cpus(void);
