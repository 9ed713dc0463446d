/* The output has an entry for each architecture and image: in version 1 each is a container of its
 * own, and in version 2 all share one. After an edit of a large program, reading and checking its
 * images is most of the link. Their sizes are known, so the file is laid out first and cut into
 * stretches, which several threads write at their offsets. */
#include "daemon/pipeline/pack.h"

#include "base/files.h"
#include "daemon/pipeline/images.h"
#include "daemon/pipeline/table.h"
#include "daemon/program/container.h"
#include "daemon/schedule/scheduler.h"
#include "daemon/schedule/workers.h"

#include <fcntl.h>
#include <unistd.h>

/* Small images are gathered, to save system calls; large ones are streamed. */
enum { GATHER_LIMIT = 256 * 1024, STRETCH_SIZE = 512 * 1024 };

/* One image, and the head of a container if one starts before it. */
typedef struct {
    Bytes head;
    Blob *binary;
} Piece;

/* A run of pieces that one thread writes. */
typedef struct {
    size_t first, end;
    uint64_t offset;
} Stretch;

typedef struct {
    Session *session;
    const char *path;
    VEC(Piece) pieces;
    VEC(Stretch) stretches;
    uint64_t size;
} Packing;

static bool fail_write(Error *err)
{
    return fail_errno(err, ERR_SYSTEM, "cannot write a temporary file");
}

static bool flush(Buffer *gathered, int fd, Error *err)
{
    if (!fd_write_all(fd, buffer_bytes(gathered)))
        return fail_write(err);
    gathered->size = 0;
    return true;
}

static bool write_binary(Session *session, Blob *binary, Buffer *gathered, int fd, Error *err)
{
    if (binary->id.size > GATHER_LIMIT) {
        AUTO_CLOSE int from = -1;
        if (!blob_open(session, binary, &from, err) || !flush(gathered, fd, err))
            return false;
        if (!fd_copy(from, fd))
            return fail_write(err);
        return true;
    }
    LOCAL_ARENA(arena);
    Bytes content;
    if (!blob_read(session, binary, arena, &content, err))
        return false;
    buffer_add(gathered, content.data, content.size);
    if (gathered->size < GATHER_LIMIT / 4)
        return true;
    return flush(gathered, fd, err);
}

static bool write_stretch(void *context, size_t index, Error *err)
{
    const Packing *packing = context;
    const Stretch *stretch = &packing->stretches.items[index];
    AUTO_CLOSE int fd = open(packing->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || lseek(fd, (off_t)stretch->offset, SEEK_SET) < 0)
        return fail_write(err);
    LOCAL_ARENA(arena);
    Buffer gathered = { .arena = arena };
    for (size_t i = stretch->first; i < stretch->end; i++) {
        const Piece *piece = &packing->pieces.items[i];
        Bytes padding = container_padding(piece->binary->id.size);
        buffer_add(&gathered, piece->head.data, piece->head.size);
        if (!write_binary(packing->session, piece->binary, &gathered, fd, err))
            return false;
        buffer_add(&gathered, padding.data, padding.size);
    }
    return flush(&gathered, fd, err);
}

static ContainerEntry entry_for(const Link *link, uint32_t version, const LinkedImage *image,
                                size_t arch)
{
    /* LLVM 22 has no kind for SPIR-V, and the runtime of LLVM 23 takes no other. */
    uint16_t kind = version == 1 ? IMAGE_KIND_NONE : IMAGE_KIND_SPIRV;
    if (image->aot.items[arch])
        kind = link->target->binary_kind;
    return (ContainerEntry){ .version = version,
                             .image_kind = kind,
                             .triple = link->triple,
                             .arch = link->archs.items[arch].name,
                             .kernels = image->kernels,
                             .properties = link_properties(image),
                             .image.size = link_binary(link, image, arch)->id.size };
}

static Bytes head_before(Link *link, const ContainerEntries *entries, size_t index)
{
    bool is_shared = entries->items[index].version > 1;
    if (is_shared && index > 0)
        return bytes_of("");
    LOCAL_ARENA(arena);
    Bytes head = container_head(&entries->items[index], is_shared ? entries->count : 1, arena);
    head.data = arena_copy(link->arena, head.data, head.size);
    return head;
}

static void add_piece(Link *link, Packing *packing, Bytes head, Blob *binary)
{
    size_t stretches = packing->stretches.count;
    if (!stretches || packing->size - packing->stretches.items[stretches - 1].offset > STRETCH_SIZE)
        vec_push(link->arena, &packing->stretches,
                 (Stretch){ packing->pieces.count, 0, packing->size });
    vec_push(link->arena, &packing->pieces, (Piece){ head, binary });
    packing->stretches.items[packing->stretches.count - 1].end = packing->pieces.count;
    packing->size += head.size + binary->id.size + container_padding(binary->id.size).size;
}

static void lay_out(Link *link, Packing *packing)
{
    uint32_t version = link->options.format == FORMAT_CONTAINER ? 1 : 2;
    ContainerEntries entries = { 0 };
    for (size_t arch = 0; arch < link->archs.count; arch++)
        vec_each (image, &link->images)
            vec_push(link->arena, &entries, entry_for(link, version, image, arch));
    for (size_t arch = 0; arch < link->archs.count; arch++)
        vec_each (image, &link->images) {
            Bytes head = head_before(link, &entries, packing->pieces.count);
            add_piece(link, packing, head, link_binary(link, image, arch));
        }
}

static bool pack_containers(Link *link, Blob **output, Error *err)
{
    Session *session = link->session;
    Packing packing = { .session = session };
    lay_out(link, &packing);
    AUTO_CLOSE int fd = -1;
    if (!scratch_file(&session->scratch, link->arena, &packing.path, &fd, err))
        return false;
    fallocate(fd, 0, 0, (off_t)packing.size);
    return workers_run(packing.stretches.count,
                       scheduler_load(session->services->scheduler).job_limit, write_stretch,
                       &packing, err)
        && blob_from_scratch(session, packing.path, output, err);
}

bool link_pack(Link *link, Error *err)
{
    if (link->options.format == FORMAT_TABLE) {
        link_pack_table(link);
        return true;
    }
    Blob *output = link_binary(link, &link->images.items[0], 0);
    if (link->options.format != FORMAT_SPIRV && !pack_containers(link, &output, err))
        return false;
    vec_push(link->arena, &link->whole->outputs, output);
    return true;
}
