/* ocloc compiles an empty kernel with the job's options, to a name with the same extension. That
 * is an ordinary action, so it runs once for an installation, a set of options and an extension. */
#include "daemon/targets/ocloc_naming.h"

#include "base/files.h"
#include "daemon/action/road.h"
#include "daemon/exec/tool_run.h"
#include "daemon/targets/ocloc_proof.h"
#include "daemon/targets/spirv_module.h"

static Action *probe_action(Session *session, const ToolJob *job, const char *output)
{
    ToolJob trial = tool_job_copy(session, job);
    trial.is_trial = true;
    trial.inputs.items[0].blob = blob_from_bytes(session, spirv_tiny_module());
    trial.required_output = NULL;
    trial.outputs = strings_of(session->arena, output);
    vec_each (arg, &trial.args)
        if (text_equal(*arg, job->required_output))
            *arg = output;
    return tool_job_action(session, &ocloc_probe_kind, "an empty kernel", &trial);
}

bool ocloc_output_suffix(Session *session, const ToolJob *job, const char *name,
                         const char **suffix, Error *err)
{
    const char *extension = strrchr(path_base(name), '.');
    const char *asked = text_format(session->arena, "named%s", extension ? extension : "");
    Action *probe = probe_action(session, job, asked);
    if (!action_perform(session, probe, err))
        return false;
    NamedBlobs written = tool_job_outputs(session, probe);
    if (written.count != 1)
        return fail(err, ERR_TOOL, "it wrote %zu files for an empty kernel", written.count);
    *suffix = text_after(written.items[0].name, asked);
    if (!*suffix)
        return fail(err, ERR_TOOL, "it wrote %s for %s", written.items[0].name, asked);
    return true;
}
