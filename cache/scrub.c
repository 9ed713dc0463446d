/* What is read here has the layouts of the old formats, whose notes used base/codec.h. */
#include "cache/scrub.h"

#include "base/environment.h"
#include "base/protobuf.h"
#include "cache/cipher.h"
#include "cache/notes.pb-c.h"
#include "cache/record.h"

enum { READS_VARIABLE = 9 }; /* a kind of read */

Digest scrub_secret(const Digest *state)
{
    return digest_of(DIGEST_SHA256, digest_bytes(state));
}

Digest scrub_conceal_state(const Digest *state)
{
    Digest secret = scrub_secret(state);
    return digest_of(state->algorithm, digest_bytes(&secret));
}

const char *scrub_root(Arena *arena, const char *variable, const char *path)
{
    Digest digest = digest_of(DIGEST_SHA256, bytes_of(path));
    return text_format(arena, "$%s#%s", variable, digest_hex(&digest).text);
}

static Reader argument_reader(sqlite3_value *value)
{
    const char *data = sqlite3_value_blob(value);
    return (Reader){ .rest = { data ? data : "", (size_t)sqlite3_value_bytes(value) } };
}

/* A malformed note becomes an empty one, which its readers skip. */
static void return_note(sqlite3_context *context, Bytes note, bool is_malformed)
{
    sqlite3_result_blob64(context, note.data, is_malformed ? 0 : note.size, SQLITE_TRANSIENT);
}

static ProtobufCBinaryData key_inputs_without_values(Arena *arena, Bytes old)
{
    VEC(KeyInput) kept = { 0 };
    for (Reader in = { .rest = old }; in.rest.size && !in.failed;) {
        const char *kind = get_text(&in), *name = get_text(&in), *value = get_text(&in);
        bool is_ignored_list = text_equal(kind, "setting") && text_starts_with(name, "ignored_");
        if (!text_equal(kind, "variable") && !is_ignored_list)
            vec_push(arena, &kept, (KeyInput){ PROTOBUF_BASE(key_input), kind, name, value });
    }
    KeyInputList list = { PROTOBUF_BASE(key_input_list), PROTOBUF_MESSAGES(arena, items, kept) };
    return protobuf_from_bytes(protobuf_pack(arena, &list.base));
}

/* Drops the remarks too, which could quote a variable. */
static void report_without_values(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    Reader in = argument_reader(arguments[0]);
    /* The note that names a user's last output is a path, and no link report. */
    if (bytes_start_with(in.rest, "/")) {
        sqlite3_result_value(context, arguments[0]);
        return;
    }
    LOCAL_ARENA(arena);
    get_u32(&in); /* version */
    Bytes key_inputs = get_bytes(&in), earlier_key_inputs = get_bytes(&in);
    const char *output = get_text(&in), *outcome = get_text(&in);
    uint64_t duration_us = get_u64(&in);
    get_strings(&in, arena); /* remarks */
    VEC(Tally) tallies = { 0 };
    for (size_t left = get_count(&in, ENCODED_TEXT_MIN); left; left--) {
        const char *kind = get_text(&in);
        uint32_t built = get_u32(&in), reused = get_u32(&in);
        vec_push(arena, &tallies, (Tally){ PROTOBUF_BASE(tally), kind, built, reused });
    }
    VEC(Span) spans = { 0 };
    while (in.rest.size && !in.failed) {
        const char *kind = get_text(&in), *label = get_text(&in);
        uint64_t start_us = get_u64(&in), length_us = get_u64(&in);
        vec_push(arena, &spans, (Span){ PROTOBUF_BASE(span), kind, label, start_us, length_us });
    }
    ReportNote note = { PROTOBUF_BASE(report_note),
                        .key_inputs = key_inputs_without_values(arena, key_inputs),
                        .earlier_key_inputs = key_inputs_without_values(arena, earlier_key_inputs),
                        .output = output,
                        .outcome = outcome,
                        .duration_us = duration_us,
                        PROTOBUF_MESSAGES(arena, tallies, tallies),
                        PROTOBUF_MESSAGES(arena, spans, spans) };
    return_note(context, protobuf_pack(arena, &note.base), in.failed);
}

/* Reads the request that a note starts with, and gives its environment. */
static Strings get_request(Reader *note, Arena *arena, RequestNote *request)
{
    static const char *const shaping[] = { "SYCLINK_MODE=*", "SYCLINK_PIECE_SIZE=*", NULL };
    Reader in = { .rest = get_bytes(note) };
    get_text(&in); /* build */
    const char *command = get_text(&in);
    Strings args = get_strings(&in, arena);
    const char *cwd = get_text(&in);
    Strings environment = get_strings(&in, arena), settings = get_strings(&in, arena);
    *request = (RequestNote){ PROTOBUF_BASE(request_note), .command = command,
                              PROTOBUF_LIST(args, args), .cwd = cwd };
    vec_each (setting, &settings)
        if (text_matches_any(*setting, shaping))
            protobuf_add_string(arena, request, settings, *setting);
    note->failed |= in.failed;
    return environment;
}

static void request_without_values(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    LOCAL_ARENA(arena);
    Reader in = argument_reader(arguments[0]);
    RequestNote note;
    get_request(&in, arena, &note);
    bool is_malformed = in.failed;
    Strings inputs = get_strings(&in, arena);
    protobuf_set_strings(&note, inputs, inputs);
    /* Format 1 ends here, and the reader then gives nothing. */
    note.recorded_ns = (int64_t)get_u64(&in);
    Strings archived_code = get_strings(&in, arena);
    protobuf_set_strings(&note, archived_code, archived_code);
    return_note(context, protobuf_pack(arena, &note.base), is_malformed);
}

/* An aggregate over the requests. It gives NAME=PATH for each path that a variable listed. */
static void add_paths_in_variables(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    Buffer *all = sqlite3_aggregate_context(context, sizeof *all);
    if (!all->arena)
        all->arena = arena_create();
    LOCAL_ARENA(arena);
    Reader in = argument_reader(arguments[0]);
    Strings environment = get_request(&in, arena, &(RequestNote){ 0 });
    vec_each (variable, &environment) {
        Strings parts = text_split(arena, strchrnul(*variable, '='), "=:");
        vec_each (part, &parts) {
            const char *pair = text_format(arena, "%s=%s", variable_name(arena, *variable), *part);
            if (**part == '/' && !memmem(buffer_text(all), all->size, pair, strlen(pair) + 1))
                put_text(all, pair);
        }
    }
}

static void return_paths_in_variables(sqlite3_context *context)
{
    Buffer *all = sqlite3_aggregate_context(context, sizeof *all);
    return_note(context, buffer_bytes(all), false);
    arena_destroy(all->arena);
}

typedef struct {
    uint32_t kind;
    const char *root;
    Strings names;
} ReadRun;

typedef VEC(ReadRun) ReadRuns;

static bool has_read_variable(const ReadRuns *runs, const char *variable)
{
    vec_each (run, runs)
        if (run->kind == READS_VARIABLE && strings_contain(&run->names, variable))
            return true;
    return text_starts_with(variable, "LD_");
}

static void put_read(Buffer *out, const ReadRun *run, const char *name, const Strings *pairs)
{
    const char *root = run->root;
    vec_each (pair, pairs) {
        const char *path = strchr(*pair, '=') + 1;
        if (*root || !text_starts_with(name, path))
            continue;
        root = scrub_root(out->arena, variable_name(out->arena, *pair), path);
        name += strlen(path);
    }
    Strings names = strings_of(out->arena, name);
    put_u32(out, run->kind);
    put_text(out, root);
    put_strings(out, &names);
}

/* Gives no bytes if `reads` is no list of reads, and `reads` itself if it has no such path. */
static Bytes reads_without_values(Arena *arena, Bytes reads, Reader all_pairs)
{
    ReadRuns runs = { 0 };
    Reader in = { .rest = reads };
    while (in.rest.size && !in.failed) {
        ReadRun run = { .kind = get_u32(&in) };
        run.root = get_text(&in);
        run.names = get_strings(&in, arena);
        vec_push(arena, &runs, run);
    }
    if (in.failed)
        return bytes_of("");
    Strings pairs = { 0 };
    while (all_pairs.rest.size) {
        const char *pair = get_text(&all_pairs), *path = strchr(pair, '=') + 1;
        if (bytes_contain(reads, path) && has_read_variable(&runs, variable_name(arena, pair)))
            vec_push(arena, &pairs, pair);
    }
    if (!pairs.count)
        return reads;
    Buffer out = { .arena = arena };
    vec_each (run, &runs)
        vec_each (name, &run->names)
            put_read(&out, run, *name, &pairs);
    return buffer_bytes(&out);
}

/* A result with no reads is of format 1 or from the engine. No other build can use it, so it needs
 * no messages. */
static void record_without_values(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    LOCAL_ARENA(arena);
    Digest key;
    Record record;
    if (!digest_from_bytes(argument_reader(arguments[1]).rest, &key)
        || !record_decode(argument_reader(arguments[0]).rest, &key, arena, &record)) {
        sqlite3_result_value(context, arguments[0]);
        return;
    }
    Reader in = { .rest = record.metadata };
    Bytes reads = reads_without_values(arena, get_bytes(&in), argument_reader(arguments[2]));
    Digest state = get_digest(&in);
    Bytes own_metadata = get_bytes(&in), encrypted;
    if (reads.size && !in.failed) {
        Digest secret = scrub_secret(&state), concealed = scrub_conceal_state(&state);
        bool has_messages =
            record.transcript.size && cipher_encrypt(&secret, record.transcript, arena, &encrypted);
        Buffer metadata = { .arena = arena };
        put_bytes(&metadata, reads);
        put_digest(&metadata, has_messages ? &concealed : &state);
        put_bytes(&metadata, own_metadata);
        if (has_messages)
            put_bytes(&metadata, encrypted);
        record.metadata = buffer_bytes(&metadata);
    }
    record.transcript = bytes_of("");
    Bytes encoded = record_encode(&record, &key, arena);
    sqlite3_result_blob64(context, encoded.data, encoded.size, SQLITE_TRANSIENT);
}

int scrub_add_functions(sqlite3 *handle)
{
    static const struct {
        const char *name;
        int argument_count;
        void (*function)(sqlite3_context *, int, sqlite3_value **);
    } scalars[] = { { "report_without_values", 1, report_without_values },
                    { "request_without_values", 1, request_without_values },
                    { "record_without_values", 3, record_without_values } };
    int code = sqlite3_create_function(handle, "paths_in_variables", 1, SQLITE_UTF8, NULL, NULL,
                                       add_paths_in_variables, return_paths_in_variables);
    for (size_t i = 0; i < COUNT_OF(scalars) && code == SQLITE_OK; i++)
        code = sqlite3_create_function(handle, scalars[i].name, scalars[i].argument_count,
                                       SQLITE_UTF8, NULL, scalars[i].function, NULL, NULL);
    return code;
}
