/* The output has an entry for each architecture and image: in version 1 each is a container of
 * its own, and in version 2 all share one. */
#include "daemon/standalone/pack.h"

#include "base/files.h"
#include "daemon/action/queue.h"
#include "daemon/link/images.h"
#include "daemon/program/container.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"

/* An output is made of fragments: heads, images and padding. A large fragment is a part by itself,
 * and runs of small ones are joined by an action that is keyed by their digests. Whether a run ends
 * after a fragment depends on that fragment's content and not on its position. So an edit changes
 * the part that holds it and at most the next, and the others are found in the store. */

enum { USUAL_PART_SIZE = 512 * 1024, LARGE_FRAGMENT_SIZE = 2 * USUAL_PART_SIZE };
enum { WRITE_BLOCK = 64 * 1024 };

static const ActionKind part_kind = { .name = "output part", .work = WORK_BOOKKEEPING };

static bool add_content(Session *session, Blob *fragment, Buffer *block, Error *err)
{
    LOCAL_ARENA(arena);
    Bytes content;
    if (!blob_read(session, fragment, arena, &content, err))
        return false;
    buffer_add(block, content.data, content.size);
    return true;
}

static bool join_fragments(Session *session, Action *action, Error *err)
{
    const Blobs *fragments = action->context;
    const char *path;
    AUTO_CLOSE int fd = -1;
    if (!scratch_file(&session->scratch, session->arena, &path, &fd, err))
        return false;
    LOCAL_ARENA(arena);
    Buffer block = { .arena = arena };
    for (size_t i = 0; i < fragments->count; i++) {
        if (!add_content(session, fragments->items[i], &block, err))
            return false;
        if (block.size < WRITE_BLOCK && i + 1 < fragments->count)
            continue;
        if (!fd_write_all(fd, buffer_bytes(&block)))
            return fail_errno(err, ERR_SYSTEM, "cannot write a temporary file");
        block.size = 0;
    }
    Blob *part;
    if (!blob_from_scratch(session, path, &part, err))
        return false;
    vec_push(session->arena, &action->outputs, part);
    return true;
}

static Action *join_action(Session *session, Blobs *fragments)
{
    Action *action = action_create(session, &part_kind, "the output", join_fragments, fragments);
    LOCAL_ARENA(arena);
    Key key = key_start(arena, session->algorithm, part_kind.name);
    vec_each (fragment, fragments)
        key_digest(&key, "", &(*fragment)->id.digest);
    action->key = key_finish(&key);
    return action;
}

static bool is_large(const Blob *fragment)
{
    return fragment->id.size >= LARGE_FRAGMENT_SIZE;
}

/* The chance is in proportion to the fragment's size, so that runs have the usual size on
 * average. */
static bool ends_run(const Blob *fragment)
{
    Reader in = { .rest = { (const char *)fragment->id.digest.value, sizeof(uint32_t) } };
    return get_u32(&in) % USUAL_PART_SIZE < fragment->id.size;
}

typedef VEC(Blobs) Runs;

static Runs cut_into_runs(Arena *arena, const Blobs *fragments)
{
    Runs runs = { 0 };
    const Blob *previous = NULL;
    vec_each (fragment, fragments) {
        if (!previous || ends_run(previous) || is_large(*fragment))
            vec_push(arena, &runs, (Blobs){ 0 });
        vec_push(arena, &runs.items[runs.count - 1], *fragment);
        previous = *fragment;
    }
    return runs;
}

typedef struct {
    Session *session;
    const Blobs *parts;
} Pinning;

static bool pin_part(void *context, size_t index, Error *err)
{
    const Pinning *pinning = context;
    return blob_pin(pinning->session, pinning->parts->items[index], err);
}

/* Storing the link would pin them one after another, and that reads and checks the whole output. */
static bool pin_parts(Session *session, const Blobs *parts, Error *err)
{
    size_t width = scheduler_load(session->services->scheduler).job_limit;
    return workers_run(parts->count, width, pin_part, &(Pinning){ session, parts }, err);
}

/* Adds to `parts` a few blobs that, end to end, hold the same bytes as the many `fragments`. */
static bool parts_gather(Session *session, const Blobs *fragments, Blobs *parts, Error *err)
{
    Runs runs = cut_into_runs(session->arena, fragments);
    Actions joins = { 0 };
    vec_each (run, &runs)
        if (run->count > 1)
            vec_push(session->arena, &joins, join_action(session, run));
    if (!actions_perform(session, &joins, err))
        return false;
    vec_each (join, &joins)
        *(Blobs *)(*join)->context = (*join)->outputs;
    vec_each (run, &runs)
        vec_push(session->arena, parts, run->items[0]);
    return pin_parts(session, parts, err);
}

bool parts_deliver(Session *session, const Blobs *parts, const char *path, Error *err)
{
    if (parts->count == 1 || session_is_speculative(session))
        return blob_deliver(session, parts->items[0], path, 0, err);
    /* The client copies one part while we check the next. */
    for (size_t i = 0; i < parts->count; i++) {
        uint32_t flags = i > 0 ? WRITE_CONTINUES : 0;
        if (i + 1 < parts->count)
            flags |= WRITE_MORE_FOLLOWS;
        if (!blob_deliver(session, parts->items[i], path, flags, err))
            return false;
    }
    return true;
}

/* The link's result is only the files. The table names them by path, and no path is in the key,
 * so it is written afresh each time. */

enum { COLUMNS = 3 };

/* Gives link->whole three outputs for each image, and the code's extension as its metadata. */
static void link_pack_table(Link *link)
{
    vec_each (image, &link->device.partitions) {
        Row row = image_table_row(link->session, &link->device, *image);
        vec_each (cell, &row)
            vec_push(link->arena, &link->whole->outputs, (*cell)->blob);
    }
    const Target *target = link->target;
    bool is_compiled = link->device.archs.items[0].job.tool != NULL;
    link->whole->metadata =
        bytes_of(is_compiled ? target->binary_extension : target->code_extension);
}

bool link_deliver_table(Link *link, Error *err)
{
    Arena *arena = link->arena;
    const char *output = link->options.output;
    if (strpbrk(output, "|\n"))
        return fail(err, ERR_INPUT,
                    "%s: a table cannot name files with '|' or a line break in their path", output);
    /* Any other extension stays, so that app.x and app.y cannot collide. */
    const char *stem = output;
    if (text_ends_with(output, ".table"))
        stem = path_without_extension(arena, output);
    const char *const extensions[COLUMNS] = { link->whole->metadata.data, ".prop", ".sym" };
    Buffer table = { .arena = arena };
    buffer_add_text(&table, "[Code|Properties|Symbols]\n");
    for (size_t i = 0; i < link->whole->outputs.count; i++) {
        const char *path =
            text_format(arena, "%s_%zu%s", stem, i / COLUMNS, extensions[i % COLUMNS]);
        buffer_printf(&table, "%s%c", path, i % COLUMNS == COLUMNS - 1 ? '\n' : '|');
        if (!blob_deliver(link->session, link->whole->outputs.items[i], path, 0, err))
            return false;
    }
    return blob_deliver(link->session, blob_from_bytes(link->session, buffer_bytes(&table)), output,
                        0, err);
}

static FileImage entry_for(const Link *link, uint32_t version, const Partition *image, size_t arch)
{
    /* LLVM 22 has no kind for SPIR-V, and the runtime of LLVM 23 takes no other. */
    uint16_t kind = version == 1 ? IMAGE_KIND_NONE : IMAGE_KIND_SPIRV;
    if (image->aot.items[arch])
        kind = link->target->binary_kind;
    return (FileImage){ .version = version,
                        .image_kind = kind,
                        .triple = link->triple,
                        .arch = link->device.archs.items[arch].name,
                        .kernels = image->kernels,
                        .properties = image_property_text(link->arena, &link->device, image),
                        .code.size = image_binary(link->session, image, arch)->id.size };
}

static Bytes head_before(Link *link, const FileImages *entries, size_t index)
{
    bool is_shared = entries->items[index].version > 1;
    if (is_shared && index > 0)
        return bytes_of("");
    LOCAL_ARENA(arena);
    Bytes head = container_head(&entries->items[index], is_shared ? entries->count : 1, arena);
    head.data = arena_copy(link->arena, head.data, head.size);
    return head;
}

static void add_bytes(Link *link, Blobs *fragments, Bytes bytes)
{
    if (bytes.size)
        vec_push(link->arena, fragments, blob_from_bytes(link->session, bytes));
}

/* The heads, images and padding of the output, in their order. */
static Blobs lay_out(Link *link)
{
    uint32_t version = link->options.format == FORMAT_CONTAINER ? 1 : 2;
    FileImages entries = { 0 };
    Blobs binaries = { 0 }, fragments = { 0 };
    for (size_t arch = 0; arch < link->device.archs.count; arch++)
        vec_each (image, &link->device.partitions) {
            vec_push(link->arena, &entries, entry_for(link, version, *image, arch));
            vec_push(link->arena, &binaries, image_binary(link->session, *image, arch));
        }
    for (size_t i = 0; i < binaries.count; i++) {
        add_bytes(link, &fragments, head_before(link, &entries, i));
        vec_push(link->arena, &fragments, binaries.items[i]);
        add_bytes(link, &fragments, container_padding(binaries.items[i]->id.size));
    }
    return fragments;
}

bool link_pack(Link *link, Error *err)
{
    Blobs *outputs = &link->whole->outputs;
    if (link->options.format == FORMAT_TABLE) {
        link_pack_table(link);
        return true;
    }
    if (link->options.format == FORMAT_SPIRV) {
        vec_push(link->arena, outputs,
                 image_binary(link->session, link->device.partitions.items[0], 0));
        return true;
    }
    Blobs fragments = lay_out(link);
    return parts_gather(link->session, &fragments, outputs, err);
}
