/* Temporary files that must not outlive the client, even when a signal ends it. */
#pragma once

#include "base/text.h"

/* The path must stay valid until exit. */
void cleanup_add(const char *path);
/* Removes whatever is still there. */
void cleanup_run(void);
