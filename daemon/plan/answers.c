/* Asking for a job list takes half a second on a large link, so it is
 * remembered, but nothing is assumed about what decides it. Its key holds the command, the
 * directory and the whole environment, and it is kept with every path that the driver was seen to
 * look at. It is used again only while the client finds the same at each of them. A driver that
 * cannot be observed is asked every time, and so is one that starts a program that we do not
 * know.
 *
 * The list quotes variables, as it does LIBRARY_PATH in the linker's flags, so it is stored
 * encrypted. */
#include "daemon/plan/answers.h"

#include "base/magic.h"
#include "cache/cipher.h"
#include "daemon/exec/tool.h"
#include "daemon/request/ignored.h"
#include "daemon/request/log.h"

#include <elf.h>
#include <unistd.h>

/* The link's own objects and libraries, as far as the driver looks into them: what kind of file
 * each is, and which bundles it holds. Their code does not matter to the plan, so an edit keeps
 * it. */

typedef struct {
    Strings bundles;          /* objects and archives */
    Strings shared_libraries; /* of which only the header is read */
} PlanInputs;

/* An ELF header up to its machine. Everything after that moves with the file's code. */
typedef struct {
    unsigned char identity[EI_NIDENT];
    uint16_t type, machine;
} FileHead;

static bool read_head(void *heads, size_t index, int fd, int error, Error *err)
{
    (void)err;
    FileHead *head = (FileHead *)heads + index;
    if (error || pread(fd, head, sizeof *head, 0) < 0)
        *head = (FileHead){ 0 };
    /* An archive goes on with its first member's name. */
    if (memcmp(head->identity, ELFMAG, SELFMAG) != 0)
        memset((char *)head + strlen(ARCHIVE_MAGIC), 0, sizeof *head - strlen(ARCHIVE_MAGIC));
    return true;
}

static bool read_heads(Session *session, const Strings *paths, FileHead **heads, Error *err)
{
    *heads = arena_array(session->arena, FileHead, paths->count);
    return client_files_visit(session, paths, read_head, *heads, err);
}

static bool starts_with(const FileHead *head, const char *magic)
{
    return memcmp(head->identity, magic, strlen(magic)) == 0;
}

/* The regular files that only the driver's own programs have opened, and that it has either given
 * to the bundler or merely found on its command line. Its libraries and settings are neither. */
static Strings find_candidates(Arena *arena, const Strings *args, const bool *is_vendors,
                               const FileAccesses *accesses)
{
    Map in_jobs = { .arena = arena }, taken = { .arena = arena };
    vec_each (arg, args) {
        const char *input = text_after(*arg, "-input=");
        map_put(&in_jobs, input ? input : *arg, arg);
    }
    vec_each (access, accesses)
        if (!is_vendors[access->program] && access->look == LOOK_CONTENT)
            map_put(&taken, access->path, access);
    Strings candidates = { 0 };
    vec_each (access, accesses) {
        bool may_be_input = map_get(&in_jobs, access->path) || text_ends_with(access->path, ".a");
        if (access->look != LOOK_CONTENT || !S_ISREG(access->metadata.mode) || !may_be_input
            || map_get(&taken, access->path))
            continue;
        map_put(&taken, access->path, access);
        vec_push(arena, &candidates, access->path);
    }
    return candidates;
}

/* The bundler opens the members of a thin archive too. */
static void add_members(const Bundle *bundle, Map *taken)
{
    vec_each (member, &bundle->member_paths)
        map_put(taken, *member, taken);
}

/* Moves these out of the file accesses, of which the others count by their whole content.
 * `is_vendors` tells the driver's own programs from any others, which may read anything in a
 * file. */
static bool plan_inputs_take(Bundles *bundles, const Strings *args, const bool *is_vendors,
                             FileAccesses *accesses, PlanInputs *inputs, Error *err)
{
    Arena *arena = bundles->session->arena;
    Strings candidates = find_candidates(arena, args, is_vendors, accesses), objects = { 0 };
    FileHead *heads;
    if (!read_heads(bundles->session, &candidates, &heads, err))
        return false;
    *inputs = (PlanInputs){ 0 };
    Map taken = { .arena = arena };
    for (size_t i = 0; i < candidates.count; i++) {
        bool is_elf = starts_with(&heads[i], ELF_MAGIC);
        if (is_elf && heads[i].type == ET_DYN) {
            vec_push(arena, &inputs->shared_libraries, candidates.items[i]);
            map_put(&taken, candidates.items[i], &taken);
        } else if (is_elf || starts_with(&heads[i], ARCHIVE_MAGIC)
                   || starts_with(&heads[i], THIN_ARCHIVE_MAGIC)) {
            vec_push(arena, &objects, candidates.items[i]);
        }
    }
    if (!bundles_load(bundles, &objects, err))
        return false;
    vec_each (path, &objects) {
        const Bundle *bundle = bundles_get(bundles, *path);
        if (!bundle->is_understood)
            continue;
        vec_push(arena, &inputs->bundles, *path);
        map_put(&taken, *path, &taken);
        add_members(bundle, &taken);
    }
    FileAccesses others = { 0 };
    vec_each (access, accesses) {
        bool is_summed_up = access->look == LOOK_CONTENT || access->look == LOOK_STATUS;
        if (!is_summed_up || !is_vendors[access->program] || !map_get(&taken, access->path))
            vec_push(arena, &others, *access);
    }
    *accesses = others;
    return true;
}

/* clang-linker-wrapper goes by each container's header. */
static void add_bundle(Arena *arena, const Bundle *bundle, bool has_code_counted, Key *key)
{
    Strings names = { 0 };
    vec_each (code, &bundle->codes) {
        strings_add_once(arena, &names, code->bundle);
        if (*code->bundle)
            continue;
        key_text(key, "member", code->member);
        key_text(key, code->triple, code->arch);
        key_number(key, "kind", code->offload_kind);
        key_strings(key, "strings", &code->strings);
        if (has_code_counted)
            key_digest(key, "code", &code->code->id.digest);
    }
    key_number(key, "understood", bundle->is_understood);
    key_strings(key, "bundles", &names);
}

/* It may choose among an archive's members by the symbols of all device code. */
static bool has_archived_code(const Bundles *bundles, const Strings *paths)
{
    vec_each (path, paths)
        vec_each (code, &bundles_get(bundles, *path)->codes)
            if (*code->member && !*code->bundle)
                return true;
    return false;
}

static bool plan_inputs_digest(const Question *question, const PlanInputs *inputs, Digest *digest,
                               Error *err)
{
    Bundles *bundles = question->client->bundles;
    Arena *arena = bundles->session->arena;
    FileHead *heads;
    if (!read_heads(bundles->session, &inputs->shared_libraries, &heads, err)
        || !bundles_load(bundles, &inputs->bundles, err))
        return false;
    bool has_code_counted = question->wrapper && has_archived_code(bundles, &inputs->bundles);
    Key key = key_start(arena, bundles->session->algorithm, "inputs");
    key_bytes(&key, "heads",
              (Bytes){ (const char *)heads, inputs->shared_libraries.count * sizeof *heads });
    vec_each (path, &inputs->bundles) {
        const Bundle *bundle = bundles_get(bundles, *path);
        bool is_elf = client_file_starts_with(bundle->file, ELF_MAGIC);
        key_bytes(&key, "head",
                  (Bytes){ bundle->file->head, is_elf ? sizeof(FileHead) : strlen(ARCHIVE_MAGIC) });
        add_bundle(arena, bundle, has_code_counted, &key);
    }
    *digest = key_finish(&key);
    return true;
}

/* The driver's answer, and what it rests on. This is what the store keeps. */
typedef struct {
    DriverAnswer answer;
    DiscoveredInputs discovered;
    PlanInputs inputs;
    Digest inputs_digest;
} Memo;

typedef struct {
    Digest secret; /* of the command, its directory and its environment; never stored */
    Digest name;   /* of the record, made from the secret */
} PlanKey;

static PlanKey plan_key(const Question *question)
{
    const ClientSide *client = question->client;
    const Session *session = client->session;
    Strings variables = variables_that_may_matter(&session->settings, &session->env, client->arena);
    Key key = key_start(client->arena, DIGEST_SHA256, "plan");
    key_own_code(&key);
    key_number(&key, "user", session->user);
    key_text(&key, "compiler", client->compiler);
    key_text(&key, "directory", session->request.cwd);
    key_strings(&key, "args", &client->args);
    key_strings(&key, "variables", &variables);
    if (question->wrapper) {
        key_text(&key, "wrapper", question->wrapper->path);
        key_strings(&key, "its args", &question->wrapper->args);
    }
    /* For -march=native, in a store that CI carries from machine to machine. */
    key_host_cpu(&key);
    key_what_is_ignored(&key, &session->settings);
    Digest secret = key_finish(&key);
    return (PlanKey){ secret, digest_of(session->algorithm, digest_bytes(&secret)) };
}

/* What the link's jobs depend on. */
static void put_orders(Buffer *out, const DriverAnswer *answer)
{
    put_job_list(out, &answer->list);
    put_strings(out, &answer->env_changes);
    put_strings(out, &answer->code_files);
    put_strings(out, &answer->own_options);
}

static Bytes memo_encode(const Memo *memo, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_orders(&out, &memo->answer);
    put_discovered_inputs(&out, &memo->discovered);
    put_strings(&out, &memo->inputs.bundles);
    put_strings(&out, &memo->inputs.shared_libraries);
    put_digest(&out, &memo->inputs_digest);
    return buffer_bytes(&out);
}

static bool memo_decode(Bytes encoded, Arena *arena, Memo *memo)
{
    Reader in = { .rest = encoded };
    memo->answer.list = get_job_list(&in, arena);
    memo->answer.env_changes = get_strings(&in, arena);
    memo->answer.code_files = get_strings(&in, arena);
    memo->answer.own_options = get_strings(&in, arena);
    memo->discovered = get_discovered_inputs(&in);
    memo->inputs.bundles = get_strings(&in, arena);
    memo->inputs.shared_libraries = get_strings(&in, arena);
    memo->inputs_digest = get_digest(&in);
    return !in.failed;
}

/* No job runs meanwhile, so `explain` can tell the driver's reads from theirs. */
static bool state_of_reads(Session *session, Bytes reads, Digest *state, Error *err)
{
    session->report.asks_driver = true;
    bool ok = snapshot_state(session, reads, state, err);
    session->report.asks_driver = false;
    return ok;
}

static bool recall(const Question *question, const PlanKey *key, Memo *memo, bool *holds,
                   Error *err)
{
    Session *session = question->client->session;
    Record record;
    Bytes encoded;
    Digest state, inputs;
    *holds = false;
    if (!store_get(session->services->store, &key->name, session->arena, &record)
        || !cipher_decrypt(&key->secret, record.metadata, session->arena, &encoded)
        || !memo_decode(encoded, session->arena, memo))
        return true;
    if (!state_of_reads(session, memo->discovered.reads, &state, err))
        return false;
    if (!digest_equal(&state, &memo->discovered.state))
        return true;
    if (!plan_inputs_digest(question, &memo->inputs, &inputs, err))
        return false;
    *holds = digest_equal(&inputs, &memo->inputs_digest);
    return true;
}

static bool may_be_remembered(const Question *question, const Probe *probe)
{
    return question->input_names.count && probe->is_observed && !probe->seen.missed_variables
        && !probe->filtered.obstacle && !probe->ran_unknown_program;
}

static Bytes find_reads(Session *session, const Probe *probe, const FileAccesses *accesses)
{
    Reads reads = { 0 };
    accesses_add_variables(session, &probe->seen, NULL, &reads);
    accesses_add_paths(session, accesses, "", NULL, &reads);
    /* A config file finds its includes from where it really lies. */
    vec_each (read, &reads)
        if (read->kind == READ_CONTENT)
            read->kind = READ_PROGRAM;
    return reads_encode(&reads, session->arena);
}

static bool remember(const Question *question, const PlanKey *key, const Probe *probe, Error *err)
{
    Session *session = question->client->session;
    Memo memo = { .answer = probe->answer };
    FileAccesses accesses = probe->filtered.inputs;
    const char *changed;
    /* The inputs are read first and compared last, so they are what the driver saw. */
    snapshot_forget(session);
    if (!plan_inputs_take(question->client->bundles, &question->input_names, probe->is_vendors,
                          &accesses, &memo.inputs, err)
        || !plan_inputs_digest(question, &memo.inputs, &memo.inputs_digest, err)
        || !snapshot_compare(session, &probe->filtered.inputs, &changed, err))
        return false;
    if (changed)
        return true;
    memo.discovered.reads = find_reads(session, probe, &accesses);
    if (!state_of_reads(session, memo.discovered.reads, &memo.discovered.state, err))
        return false;
    Record record = { 0 };
    Bytes encoded = memo_encode(&memo, session->arena);
    if (cipher_encrypt(&key->secret, encoded, session->arena, &record.metadata))
        store_put(session->services->store, &key->name, &record, &(Strings){ 0 });
    return true;
}

static void judge_recheck(Session *session, const DriverAnswer *remembered,
                          const DriverAnswer *asked)
{
    Buffer then = { .arena = session->arena }, now = { .arena = session->arena };
    put_orders(&then, remembered);
    put_orders(&now, asked);
    session_count(session, COUNTER_RECHECKED, 1);
    if (bytes_equal(buffer_bytes(&then), buffer_bytes(&now)))
        return;
    static const char remark[] = "false hit, now replaced: the driver's job list";
    session_count(session, COUNTER_FALSE_HITS, 1);
    report_add_remark(&session->report, remark);
    log_line("%s", remark);
}

bool answer_find(Question *question, DriverAnswer *answer, Error *err)
{
    Session *session = question->client->session;
    PlanKey key = plan_key(question);
    Memo remembered;
    bool holds;
    if (!recall(question, &key, &remembered, &holds, err))
        return false;
    if (holds && !session->rechecks) {
        session_count(session, COUNTER_PLANS_REUSED, 1);
        *answer = remembered.answer;
        return true;
    }
    session_count(session, COUNTER_PLANS_ASKED, 1);
    /* They may change while we ask. */
    bundles_forget(question->client->bundles);
    Probe probe;
    if (!question->ask(question, &probe, err))
        return false;
    *answer = probe.answer;
    if (holds)
        judge_recheck(session, &remembered.answer, answer);
    return !may_be_remembered(question, &probe) || remember(question, &key, &probe, err);
}
