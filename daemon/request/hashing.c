#include "daemon/request/hashing.h"

#include "daemon/schedule/flights.h"

bool hashing_identify(Session *session, const char *path, int fd, FileMetadata *metadata,
                      Error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    const uint64_t file[] = { status.st_dev, status.st_ino };
    Digest key = digest_of(session->algorithm, (Bytes){ (const char *)file, sizeof file });
    Flight flight;
    if (!flight_begin(session->services->flights, &session->quota, &key, &flight, err))
        return false;
    bool ok = file_memo_identify(session->services->memo, session->algorithm, fd, metadata)
           || fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    flight_end(&flight);
    return ok;
}
