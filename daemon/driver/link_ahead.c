/* The object does not exist yet, so the new device code is bundled with an empty host object, and
 * the client rehearses each link with that in the object's place. Device work is keyed by the
 * device code alone, so the real link finds it, or joins it. */
#include "daemon/driver/link_ahead.h"

#include "base/files.h"
#include "daemon/request/client_jobs.h"
#include "daemon/request/outcome.h"

enum { LINK_LIMIT = 8 };

typedef VEC(RehearsalOrder) Orders;

static Orders find_links(Session *session, const CompilePlan *plan)
{
    const char *object = outcome_tidy_path(session, plan->object);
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
                         .request = link->encoded, .object = *input, .source = plan->source });
            break;
        }
    return orders;
}

/* A tool that fails leaves no file, and the client then rehearses nothing. */
static bool make_stand_in(const Invocation *invocation, const CompilePlan *plan, const char *path,
                          Error *err)
{
    Arena *arena = invocation->arena;
    const Job *host = compile_plan_host_pass(plan);
    const char *empty = path_join(arena, invocation->temp_folder, "empty.o");
    Strings compile =
        strings_of(arena, host->path, "-cc1", "-emit-obj", "-o", empty, "-x", "c", "/dev/null");
    Strings bundle = compile_plan_bundling(invocation, plan, empty, path);
    ClientRun ignored;
    return client_run_tool(invocation->session, &compile, false, &ignored, err)
        && client_run_tool(invocation->session, &bundle, false, &ignored, err);
}

bool link_ahead(const Invocation *invocation, const CompilePlan *plan, Error *err)
{
    Session *session = invocation->session;
    Orders orders = find_links(session, plan);
    const char *stand_in = path_join(session->arena, invocation->temp_folder, "stand-in.o");
    if (orders.count && !make_stand_in(invocation, plan, stand_in, err))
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
