/* The new object does not exist yet, so its device code is bundled with an empty host object, and
 * the client starts each link speculatively, with that code in the place of the old object's.
 * Device work is keyed by the device code alone, so the real link finds it, or joins it. */
#include "daemon/compile/link_prefetch.h"

#include "base/files.h"
#include "daemon/graph/bundles.h"

enum { LINK_LIMIT = 8 };

static bool names_object(Session *session, const KnownLink *link, const char *object)
{
    vec_each (input, &link->inputs) {
        if (!text_equal(path_base(*input), path_base(object)))
            continue;
        const char *path = path_join(session->arena, link->request.cwd, *input);
        if (text_equal(session_tidy_path(session, path), object))
            return true;
    }
    return false;
}

/* An archive does not say where its members came from, so they are known by their code. */
static bool has_archived(const KnownLink *link, const Bundle *object)
{
    vec_each (code, &object->codes)
        if (strings_contain(&link->archived_code, digest_hex(&code->code->id.digest).text))
            return true;
    return false;
}

KnownLinks link_prefetch_find(Session *session, const Compile *compile)
{
    KnownLinks users = { 0 };
    SchedulerLoad load = scheduler_load(session->services->scheduler);
    if (!scheduler_load_leaves_slot(&load))
        return users;
    KnownLinks all = known_links_load(session);
    if (!all.count)
        return users;
    const char *object = session_tidy_path(session, compile->object);
    Bundles bundles = bundles_create(session);
    Strings paths = strings_of(session->arena, object);
    Error ignored;
    if (!bundles_load(&bundles, &paths, &ignored) || !bundles_get(&bundles, object)->codes.count)
        return users;
    vec_each (link, &all) {
        bool uses_it = names_object(session, link, object)
                    || has_archived(link, bundles_get(&bundles, object));
        if (uses_it && users.count < LINK_LIMIT)
            vec_push(session->arena, &users, *link);
    }
    return users;
}

/* A tool that fails leaves no file, and the client then starts no speculative link. */
static bool make_replacement(ClientSide *client, const Compile *compile, const char *path,
                             Error *err)
{
    Arena *arena = client->arena;
    const char *host = temp_argument(arena, compile->host_pass->outputs.items[0]);
    const char *stand_in = temp_argument(arena, "empty.o");
    Job empty = { .row = &client_job, .path = compile->host_pass->path };
    empty.args = strings_of(arena, "-cc1", "-emit-obj", "-o", stand_in, "-x", "c", "/dev/null");
    Job bundler = *compile->bundler;
    bundler.args = strings_from(arena, bundler.args.items);
    vec_each (arg, &bundler.args)
        if (text_starts_with(*arg, "-output="))
            *arg = text_format(arena, "-output=%s", path);
        else
            *arg = text_replace(arena, *arg, host, stand_in);
    RunResult ignored;
    return client_side_run_quietly(client, &empty, &ignored, err)
        && client_side_run_quietly(client, &bundler, &ignored, err);
}

bool link_prefetch_start(ClientSide *client, const Compile *compile, const Blobs *device_code,
                         const KnownLinks *links, Error *err)
{
    Session *session = client->session;
    const char *object = session_tidy_path(session, compile->object);
    const char *replacement = path_join(session->arena, client->temp_directory, "replacement.o");
    for (size_t i = 0; i < device_code->count; i++)
        if (!client_side_provide(client,
                                 compile_output_of(session->arena, compile_pass(compile, i)),
                                 device_code->items[i], err))
            return false;
    if (!make_replacement(client, compile, replacement, err))
        return false;
    Strings source = strings_of(session->arena, compile->source);
    vec_each (link, links) {
        link->request.replaced_object = object;
        link->request.replacement = replacement;
        Speculation order = { PROTOBUF_BASE(speculation), .request = &link->request,
                              PROTOBUF_LIST(watched, source) };
        if (!peer_send(session->peer, message_of(session->arena, MSG_SPECULATE, &order.base), err))
            return false;
    }
    return true;
}
