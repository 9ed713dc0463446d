/* An ocloc job for one device, alone or as a part of a list. */
#pragma once

#include "daemon/exec/tool_job.h"

Action *ocloc_device_action(Session *session, const char *label, const ToolJob *job);
