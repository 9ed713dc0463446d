#include "daemon/request/known_links.h"

#include "base/clock.h"
#include "base/lock.h"

/* The variables and settings of one link. */
typedef struct {
    Arena *arena; /* NULL while the place is free */
    const char *name;
    int64_t recorded_ns; /* that of its note, which another daemon may have replaced */
    Bytes encoded;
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
    Buffer out = { .arena = arena };
    put_strings(&out, &request->env);
    put_strings(&out, &request->settings);
    LOCK(&environments_mutex);
    Environment *place = place_for(name);
    arena_destroy(place->arena);
    *place = (Environment){ arena, text_copy(arena, name), recorded_ns, buffer_bytes(&out) };
}

static void recall_environment(Arena *arena, const char *name, KnownLink *link)
{
    LOCK(&environments_mutex);
    const Environment *place = place_for(name);
    if (!place->arena || place->recorded_ns != link->recorded_ns || !text_equal(place->name, name))
        return;
    Reader in = { .rest = { arena_copy(arena, place->encoded.data, place->encoded.size),
                            place->encoded.size } };
    link->request.env = get_strings(&in, arena);
    link->request.settings = get_strings(&in, arena);
}

Bytes known_link_name(const Session *session, const char *output)
{
    return bytes_of(text_format(session->arena, "%u %s", (unsigned)session->user,
                                *output ? session_tidy_path(session, output) : ""));
}

static Strings settings_that_shape_output(const Session *session)
{
    static const char *const shaping[] = { "SYCLINK_MODE=*", "SYCLINK_PIECE_SIZE=*", NULL };
    Strings kept = { 0 };
    vec_each (setting, &session->request.settings)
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
    int64_t now_ns = wall_ns();
    Buffer note = { .arena = arena };
    put_text(&note, request->command);
    put_strings(&note, &request->args);
    put_text(&note, request->cwd);
    put_strings(&note, &settings);
    put_strings(&note, &inputs);
    put_u64(&note, (uint64_t)now_ns);
    put_strings(&note, &session->report.archived_code);
    Bytes name = known_link_name(session, session->report.output);
    keep_environment(name.data, now_ns, request);
    store_put_note(session->services->store, NOTE_REQUEST, name, buffer_bytes(&note));
}

/* The link points into the note. */
static bool decode(Bytes note, Arena *arena, KnownLink *link)
{
    Reader in = { .rest = note };
    *link = (KnownLink){ .request.build_id = "" };
    link->request.command = get_text(&in);
    link->request.args = get_strings(&in, arena);
    link->request.cwd = get_text(&in);
    link->request.settings = get_strings(&in, arena);
    link->inputs = get_strings(&in, arena);
    link->recorded_ns = (int64_t)get_u64(&in);
    link->archived_code = get_strings(&in, arena);
    return !in.failed;
}

typedef struct {
    Arena *arena;
    const char *own_prefix;
    KnownLinks links;
} LinkSearch;

static void add_if_own(void *context, Bytes name, Bytes note)
{
    LinkSearch *search = context;
    Arena *arena = search->arena;
    KnownLink link;
    if (!bytes_start_with(name, search->own_prefix)
        || !decode((Bytes){ arena_copy(arena, note.data, note.size), note.size }, arena, &link))
        return;
    const char *whole_name = arena_copy(arena, name.data, name.size);
    link.output = whole_name + strlen(search->own_prefix);
    recall_environment(arena, whole_name, &link);
    vec_push(arena, &search->links, link);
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
    Bytes note;
    KnownLink link;
    if (!store_get_note(session->services->store, NOTE_REQUEST, known_link_name(session, output),
                        session->arena, &note)
        || !decode(note, session->arena, &link))
        return false;
    return link.recorded_ns >= since_ns && link.recorded_ns <= wall_ns();
}
