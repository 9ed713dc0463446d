#include "daemon/request/known_links.h"

#include "base/clock.h"
#include "base/lock.h"

/* The variables and settings of one link. */
typedef struct {
    Arena *arena; /* NULL while the place is free */
    const char *name;
    int64_t recorded_ns; /* that of its note, which another daemon may have replaced */
    Bytes packed;        /* a Request that has only those two */
} Environment;

/* As many as the store keeps links. */
enum { ENVIRONMENT_LIMIT = 500 };

static pthread_mutex_t environments_mutex = PTHREAD_MUTEX_INITIALIZER;
static Environment environments[ENVIRONMENT_LIMIT];

/* The place that has this name, or else the oldest. */
static Environment *place_for(const char *name)
{
    Environment *oldest = environments;
    for (Environment *place = environments; place < environments + ENVIRONMENT_LIMIT; place++) {
        if (place->arena && text_equal(place->name, name))
            return place;
        if (place->recorded_ns < oldest->recorded_ns)
            oldest = place;
    }
    return oldest;
}

static void keep_environment(const char *name, int64_t recorded_ns, const Request *request)
{
    Arena *arena = arena_create();
    Request kept = { PROTOBUF_BASE(request), PROTOBUF_LIST(env, protobuf_strings(request, env)),
                     PROTOBUF_LIST(settings, protobuf_strings(request, settings)) };
    Bytes packed = protobuf_pack(arena, &kept.base);
    LOCK(&environments_mutex);
    Environment *place = place_for(name);
    arena_destroy(place->arena);
    *place = (Environment){ arena, text_copy(arena, name), recorded_ns, packed };
}

/* NULL unless this daemon has served that link. */
static const Request *recall_environment(Arena *arena, const char *name, int64_t recorded_ns)
{
    LOCK(&environments_mutex);
    const Environment *place = place_for(name);
    if (!place->arena || place->recorded_ns != recorded_ns || !text_equal(place->name, name))
        return NULL;
    return protobuf_unpack(arena, &request__descriptor, place->packed);
}

Bytes known_link_name(const Session *session, const char *output)
{
    return bytes_of(text_format(session->arena, "%u %s", (unsigned)session->user,
                                *output ? session_tidy_path(session, output) : ""));
}

static Strings settings_that_shape_output(const Session *session)
{
    static const char *const shaping[] = { "SYCLINK_MODE=*", "SYCLINK_PIECE_SIZE=*", NULL };
    Strings all = protobuf_strings(&session->request, settings), kept = { 0 };
    vec_each (setting, &all)
        if (text_matches_any(*setting, shaping))
            vec_push(session->arena, &kept, *setting);
    return kept;
}

void known_link_save(Session *session)
{
    Arena *arena = session->arena;
    const Request *request = &session->request;
    Strings settings = settings_that_shape_output(session), inputs = { 0 };
    vec_each (key_input, &session->report.key_inputs)
        if (text_equal(key_input->kind, "input"))
            vec_push(arena, &inputs, key_input->name);
    RequestNote note = { PROTOBUF_BASE(request_note),
                         .command = request->command,
                         PROTOBUF_LIST(args, session->args),
                         .cwd = request->cwd,
                         PROTOBUF_LIST(settings, settings),
                         PROTOBUF_LIST(inputs, inputs),
                         .recorded_ns = wall_ns(),
                         PROTOBUF_LIST(archived_code, session->report.archived_code) };
    Bytes name = known_link_name(session, session->report.output);
    keep_environment(name.data, note.recorded_ns, request);
    store_put_note(session->services->store, NOTE_REQUEST, name, protobuf_pack(arena, &note.base));
}

typedef struct {
    Arena *arena;
    const char *own_prefix;
    KnownLinks links;
} LinkSearch;

static void add_if_own(void *context, Bytes name, Bytes packed)
{
    LinkSearch *search = context;
    Arena *arena = search->arena;
    if (!bytes_start_with(name, search->own_prefix))
        return;
    const RequestNote *note = protobuf_unpack(arena, &request_note__descriptor, packed);
    if (!note || !*note->command)
        return;
    const char *whole_name = arena_copy(arena, name.data, name.size);
    const Request *kept = recall_environment(arena, whole_name, note->recorded_ns);
    Request request = { PROTOBUF_BASE(request),
                        PROTOBUF_LIST(settings, protobuf_strings(note, settings)) };
    if (kept)
        request = *kept;
    request.command = note->command;
    request.cwd = note->cwd;
    protobuf_set_strings(&request, args, protobuf_strings(note, args));
    vec_push(arena, &search->links,
             (KnownLink){ whole_name + strlen(search->own_prefix), request,
                          protobuf_strings(note, inputs), protobuf_strings(note, archived_code) });
}

KnownLinks known_links_load(Session *session)
{
    LinkSearch search = { .arena = session->arena,
                          .own_prefix = known_link_name(session, "").data };
    store_each_note(session->services->store, NOTE_REQUEST, add_if_own, &search);
    return search.links;
}

bool known_link_is_since(Session *session, const char *output, int64_t since_ns)
{
    Bytes packed;
    if (!store_get_note(session->services->store, NOTE_REQUEST, known_link_name(session, output),
                        session->arena, &packed))
        return false;
    const RequestNote *note = protobuf_unpack(session->arena, &request_note__descriptor, packed);
    return note && note->recorded_ns >= since_ns && note->recorded_ns <= wall_ns();
}
