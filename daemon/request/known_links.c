#include "daemon/request/known_links.h"

#include "base/clock.h"
#include "base/files.h"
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

static const ProtobufCMessageDescriptor *const note_types[NOTE_TOPIC_COUNT] = {
    [NOTE_REPORT] = &report_note__descriptor,
    [NOTE_REQUEST] = &request_note__descriptor,
    [NOTE_COMMAND] = &command_note__descriptor,
};

const void *output_note(Session *session, NoteTopic topic, const char *output)
{
    Bytes name = known_link_name(session, output), packed;
    if (!store_get_note(session->services->store, topic, name, session->arena, &packed))
        return NULL;
    return protobuf_unpack(session->arena, note_types[topic], packed);
}

typedef struct {
    Arena *arena;
    NoteTopic topic;
    const char *own_prefix, *file_name;
    OutputNotes found;
} NoteSearch;

static void add_if_sought(void *context, Bytes name, Bytes packed)
{
    NoteSearch *search = context;
    Arena *arena = search->arena;
    const char *output = text_after(name.data, search->own_prefix);
    if (!output || (search->file_name && !text_equal(path_base(output), search->file_name)))
        return;
    const void *message = protobuf_unpack(arena, note_types[search->topic], packed);
    vec_push(arena, &search->found, (OutputNote){ text_copy(arena, output), message });
}

OutputNotes output_notes(Session *session, NoteTopic topic, const char *file_name)
{
    NoteSearch search = { session->arena, topic, known_link_name(session, "").data,
                          .file_name = file_name };
    store_each_note(session->services->store, topic, add_if_sought, &search);
    return search.found;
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

static KnownLink link_from(Session *session, const char *output, const RequestNote *note)
{
    const char *name = known_link_name(session, output).data;
    const Request *kept = recall_environment(session->arena, name, note->recorded_ns);
    Request request = { PROTOBUF_BASE(request),
                        PROTOBUF_LIST(settings, protobuf_strings(note, settings)) };
    if (kept)
        request = *kept;
    request.command = note->command;
    request.cwd = note->cwd;
    protobuf_set_strings(&request, args, protobuf_strings(note, args));
    return (KnownLink){ output, request, protobuf_strings(note, inputs),
                        protobuf_strings(note, archived_code) };
}

KnownLinks known_links_load(Session *session)
{
    KnownLinks links = { 0 };
    OutputNotes notes = output_notes(session, NOTE_REQUEST, NULL);
    vec_each (found, &notes) {
        const RequestNote *note = found->message;
        if (note && *note->command)
            vec_push(session->arena, &links, link_from(session, found->output, note));
    }
    return links;
}

bool known_link_is_since(Session *session, const char *output, int64_t since_ns)
{
    const RequestNote *note = output_note(session, NOTE_REQUEST, output);
    return note && note->recorded_ns >= since_ns && note->recorded_ns <= wall_ns();
}
