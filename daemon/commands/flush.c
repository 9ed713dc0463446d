#include "daemon/commands/flush.h"

#include "daemon/farm/uploads.h"
#include "daemon/request/report.h"

bool flush_command(Session *session, Error *err)
{
    return report_check_flags(session, NULL, err) && uploads_flush(session, err);
}
