#include "daemon/server/client_jobs.h"

#include "base/clock.h"
#include "base/files.h"

#include <sys/stat.h>

enum { PROBE_OUTPUT_LIMIT = 256 << 20 };

static bool fail_malformed(Error *err)
{
    return fail(err, ERR_INPUT, "the client's answer is malformed");
}

bool client_temp_folder(Session *session, const char **path, Error *err)
{
    AUTO_FRAME Frame answer = { 0 };
    if (!peer_ask(session->peer, (Message){ .type = MSG_MAKE_FOLDER }, MSG_FOLDER_MADE, &answer,
                  err))
        return false;
    Reader in = frame_reader(&answer);
    *path = text_copy(session->arena, get_text(&in));
    session->client_folder = text_starts_with(path_base(*path), "syclink-") ? *path : NULL;
    return **path == '/' || fail_malformed(err);
}

static bool ask_to_run(Session *session, uint32_t flags, const Strings *argv, int *status,
                       Frame *answer, Error *err)
{
    int64_t started_ns = monotonic_ns();
    Buffer question = { .arena = session->arena };
    put_u32(&question, flags);
    put_strings(&question, argv);
    if (!peer_ask(session->peer, (Message){ .type = MSG_RUN, .payload = buffer_bytes(&question) },
                  MSG_RAN, answer, err))
        return false;
    journal_add_span(&session->journal, "client",
                     flags & RUN_PROBE ? "the driver's job list" : path_base(argv->items[0]),
                     started_ns);
    Reader in = frame_reader(answer);
    *status = (int)get_u32(&in);
    return !in.failed || fail_malformed(err);
}

bool client_run(Session *session, const Strings *argv, int *status, Error *err)
{
    AUTO_FRAME Frame answer = { 0 };
    return session_flush_prints(session, err) && ask_to_run(session, 0, argv, status, &answer, err);
}

bool client_probe(Session *session, const Strings *flags, int *status, Bytes *printed, Error *err)
{
    AUTO_FRAME Frame answer = { 0 };
    struct stat file;
    return ask_to_run(session, RUN_PROBE, flags, status, &answer, err)
        && ((answer.fd_count == 1 && fstat(answer.fds[0], &file) == 0 && S_ISREG(file.st_mode)
             && fd_read_all(answer.fds[0], session->arena, PROBE_OUTPUT_LIMIT, printed))
            || fail(err, ERR_SYSTEM, "cannot read the driver's job list"));
}
