#include "daemon/tools/aot_job.h"

#include "daemon/tools/aot_tools.h"
#include "daemon/tools/ocloc_command.h"
#include "daemon/tools/ocloc_device.h"
#include "daemon/tools/ocloc_list.h"
#include "daemon/tools/tool_run.h"

Action *aot_job_action(Session *session, const char *label, const ToolJob *job)
{
    if (job->tool->kind != &ocloc_tool)
        return tool_job_action(session, &aot_action, label, job);
    if (ocloc_may_list_devices(&job->args))
        return ocloc_list_action(session, label, job);
    return ocloc_device_action(session, label, job);
}
