/* DPC++ names file-local device globals and specialization constants by a prefix that must be new
 * for each object, and a parked compiler has read its own long ago. So each copy overwrites it,
 * wherever it stands in memory. Both do nothing unless the log has a prefix. */
#pragma once

/* When the compiler parks. */
void unique_prefix_find(void);
/* In a copy. */
void unique_prefix_renew(void);
