#include "daemon/targets/aot_job.h"

#include "daemon/exec/tool_run.h"
#include "daemon/targets/aot_tools.h"
#include "daemon/targets/ocloc_command.h"
#include "daemon/targets/ocloc_device.h"
#include "daemon/targets/ocloc_list.h"

Action *aot_job_action(Session *session, const char *label, const ToolJob *job)
{
    if (job->tool->kind != &ocloc_tool)
        return tool_job_action(session, &aot_action, label, job);
    if (ocloc_may_list_devices(&job->args))
        return ocloc_list_action(session, label, job);
    return ocloc_device_action(session, label, job);
}
