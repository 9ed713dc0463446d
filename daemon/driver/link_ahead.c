/* The object does not exist yet, so the new device code is bundled with an empty host object, and
 * the client rehearses each link with that in the object's place. Device work is keyed by the
 * device code alone, so the real link finds it, or joins it. */
#include "daemon/driver/link_ahead.h"

#include "base/files.h"
#include "daemon/request/outcome.h"

enum { LINK_LIMIT = 8 };

typedef VEC(RehearsalOrder) Orders;

static Orders find_links(Session *session, const Compile *compile)
{
    const char *object = outcome_tidy_path(session, compile->object);
    KnownLinks links = outcome_known_links(session);
    Orders orders = { 0 };
    vec_each (link, &links)
        vec_each (input, &link->inputs) {
            if (orders.count == LINK_LIMIT || !text_equal(path_base(*input), path_base(object)))
                continue;
            const char *path = path_join(session->arena, link->request.cwd, *input);
            if (!text_equal(outcome_tidy_path(session, path), object))
                continue;
            vec_push(session->arena, &orders,
                     (RehearsalOrder){
                         .request = link->encoded, .object = *input, .source = compile->source });
            break;
        }
    return orders;
}

/* A tool that fails leaves no file, and the client then rehearses nothing. */
static bool make_stand_in(Host *host, const Compile *compile, const char *path, Error *err)
{
    Arena *arena = host->arena;
    Job empty = { .row = &client_job, .path = compile->host_pass->path };
    empty.args = strings_of(arena, "-cc1", "-emit-obj", "-o", temp_argument(arena, "empty.o"), "-x",
                            "c", "/dev/null");
    Job bundler = *compile->bundler;
    job_rename_temp(arena, &bundler, compile->host_pass->outputs.items[0], "empty.o");
    vec_each (arg, &bundler.args)
        if (text_starts_with(*arg, "-output="))
            *arg = text_format(arena, "-output=%s", path);
    RunResult ignored;
    return host_run_quietly(host, &empty, &ignored, err)
        && host_run_quietly(host, &bundler, &ignored, err);
}

bool link_ahead(Host *host, const Compile *compile, Error *err)
{
    Session *session = host->session;
    Orders orders = find_links(session, compile);
    const char *stand_in = path_join(session->arena, host->invocation->temp_folder, "stand-in.o");
    if (orders.count && !make_stand_in(host, compile, stand_in, err))
        return false;
    vec_each (order, &orders) {
        order->stand_in = stand_in;
        Message message = { .type = MSG_REHEARSE,
                            .payload = rehearsal_order_encode(order, session->arena) };
        if (!peer_send(session->peer, message, err))
            return false;
    }
    return true;
}
