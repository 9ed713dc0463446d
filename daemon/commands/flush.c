#include "daemon/commands/flush.h"

#include "daemon/remote/uploads.h"
#include "daemon/request/report.h"

#include <unistd.h>

bool flush_command(Session *session, Error *err)
{
    static const char *const flags[] = { "--strict", NULL };
    const char *losses;
    if (!report_check_flags(session, flags, err) || !uploads_flush(session, &losses, err))
        return false;
    if (losses && report_has_flag(session, "--strict"))
        return fail(err, ERR_INPUT, "%s", losses);
    if (losses)
        session_print(session, STDERR_FILENO, "syclink: warning: %s\n", losses);
    return true;
}
