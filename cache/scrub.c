/* The layouts here are those of the old formats, and do not follow the code that writes today's. */
#include "cache/scrub.h"

#include "base/environment.h"
#include "cache/cipher.h"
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
static void return_note(sqlite3_context *context, const Buffer *note, bool is_malformed)
{
    sqlite3_result_blob64(context, buffer_text(note), is_malformed ? 0 : note->size,
                          SQLITE_TRANSIENT);
}

static void put_key_inputs_without_values(Buffer *out, Reader *in)
{
    Buffer kept = { .arena = out->arena };
    for (Reader key_inputs = { .rest = get_bytes(in) };
         key_inputs.rest.size && !key_inputs.failed;) {
        const char *kind = get_text(&key_inputs), *name = get_text(&key_inputs);
        const char *value = get_text(&key_inputs);
        bool is_ignored_list = text_equal(kind, "setting") && text_starts_with(name, "ignored_");
        if (text_equal(kind, "variable") || is_ignored_list)
            continue;
        put_text(&kept, kind);
        put_text(&kept, name);
        put_text(&kept, value);
    }
    put_bytes(out, buffer_bytes(&kept));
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
    Buffer out = { .arena = arena };
    put_u32(&out, get_u32(&in)); /* version */
    put_key_inputs_without_values(&out, &in);
    put_key_inputs_without_values(&out, &in); /* those of the link before */
    put_text(&out, get_text(&in));            /* output */
    put_text(&out, get_text(&in));            /* outcome */
    put_u64(&out, get_u64(&in));              /* duration */
    get_strings(&in, arena);
    put_strings(&out, &(Strings){ 0 });
    buffer_add(&out, in.rest.data, in.rest.size);
    return_note(context, &out, in.failed);
}

static void request_without_values(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    static const char *const shaping[] = { "SYCLINK_MODE=*", "SYCLINK_PIECE_SIZE=*", NULL };
    (void)count;
    LOCAL_ARENA(arena);
    Reader in = argument_reader(arguments[0]), request = { .rest = get_bytes(&in) };
    get_text(&request); /* build */
    const char *command = get_text(&request);
    Strings args = get_strings(&request, arena);
    const char *directory = get_text(&request);
    get_strings(&request, arena); /* environment */
    Strings settings = get_strings(&request, arena), kept = { 0 };
    vec_each (setting, &settings)
        if (text_matches_any(*setting, shaping))
            vec_push(arena, &kept, *setting);
    Strings inputs = get_strings(&in, arena);
    /* Format 1 ends here, and the reader then gives nothing. */
    uint64_t recorded_ns = get_u64(&in);
    Strings archived_code = get_strings(&in, arena);

    Buffer out = { .arena = arena };
    put_text(&out, command);
    put_strings(&out, &args);
    put_text(&out, directory);
    put_strings(&out, &kept);
    put_strings(&out, &inputs);
    put_u64(&out, recorded_ns);
    put_strings(&out, &archived_code);
    return_note(context, &out, request.failed);
}

/* An aggregate over the requests. It gives NAME=PATH for each path that a variable listed. */
static void add_paths_in_variables(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    Buffer *all = sqlite3_aggregate_context(context, sizeof *all);
    if (!all->arena)
        all->arena = arena_create();
    LOCAL_ARENA(arena);
    Reader in = argument_reader(arguments[0]), request = { .rest = get_bytes(&in) };
    get_text(&request);           /* build */
    get_text(&request);           /* command */
    get_strings(&request, arena); /* arguments */
    get_text(&request);           /* directory */
    Strings environment = get_strings(&request, arena);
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
    return_note(context, all, false);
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
        if (memmem(reads.data, reads.size, path, strlen(path))
            && has_read_variable(&runs, variable_name(arena, pair)))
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
