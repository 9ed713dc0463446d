#include "daemon/commands/links.h"

#include "base/files.h"
#include "daemon/request/known_links.h"

bool links_command(Session *session, Error *err)
{
    const Strings *args = &session->request.args;
    if (args->count != 1)
        return fail(err, ERR_INPUT, "usage: syclink watch BUILD_DIR");
    Arena *arena = session->arena;
    const char *folder = path_join(arena, session_tidy_path(session, args->items[0]), "");
    KnownLinks links = known_links_load(session);
    Buffer found = { .arena = arena };
    vec_each (link, &links) {
        const char *cwd = text_format(arena, "%s/", link->request.cwd);
        if (!text_starts_with(cwd, folder) && !text_starts_with(link->output, folder))
            continue;
        put_bytes(&found, request_encode(&link->request, arena));
        put_strings(&found, &link->inputs);
    }
    return peer_send(session->peer,
                     (Message){ .type = MSG_RESULT, .payload = buffer_bytes(&found) }, err);
}
