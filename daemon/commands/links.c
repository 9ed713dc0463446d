#include "daemon/commands/links.h"

#include "base/files.h"
#include "daemon/request/outcome.h"

typedef struct {
    const char *own_prefix, *folder;
    Buffer links;
} Search;

static void consider_link(void *context, Bytes name, Bytes note)
{
    Search *search = context;
    LOCAL_ARENA(arena);
    Reader in = { .rest = note };
    Request request;
    if (!bytes_start_with(name, search->own_prefix)
        || !request_decode((Reader){ .rest = get_bytes(&in) }, arena, &request))
        return;
    const char *output = arena_copy(arena, name.data + strlen(search->own_prefix),
                                    name.size - strlen(search->own_prefix));
    /* The client wants the request and its inputs, and not the time that follows them. */
    get_strings(&in, arena);
    if (text_starts_with(text_format(arena, "%s/", request.cwd), search->folder)
        || text_starts_with(output, search->folder))
        buffer_add(&search->links, note.data, note.size - in.rest.size);
}

bool links_command(Session *session, Error *err)
{
    const Strings *args = &session->request.args;
    if (args->count != 1)
        return fail(err, ERR_INPUT, "usage: syclink watch BUILD_DIR");
    Search search = { outcome_note_name(session, "").data,
                      path_join(session->arena, outcome_tidy_path(session, args->items[0]), ""),
                      { .arena = session->arena } };
    store_each_note(session->services->store, NOTE_REQUEST, consider_link, &search);
    return peer_send(session->peer,
                     (Message){ .type = MSG_RESULT, .payload = buffer_bytes(&search.links) }, err);
}
