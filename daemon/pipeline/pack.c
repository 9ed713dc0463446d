/* Images and their symbols -> the output. */
#include "base/files.h"
#include "daemon/pipeline/container.h"
#include "daemon/pipeline/link.h"

#include <unistd.h>

/* Small images are gathered, to save system calls; large ones are streamed. */
enum { GATHER_LIMIT = 256 * 1024 };

typedef struct {
    int fd;
    Buffer gathered;
} Writer;

static bool flush(Writer *writer)
{
    bool ok = fd_write_all(writer->fd, buffer_bytes(&writer->gathered));
    writer->gathered.size = 0;
    return ok;
}

static bool fail_write(Error *err)
{
    return fail_errno(err, ERR_SYSTEM, "cannot write a temporary file");
}

static bool write_binary(Link *link, Writer *writer, Blob *binary, Error *err)
{
    if (binary->id.size > GATHER_LIMIT) {
        AUTO_CLOSE int fd = -1;
        return blob_open(link->session, binary, &fd, err)
            && ((flush(writer) && fd_copy(fd, writer->fd)) || fail_write(err));
    }
    LOCAL_ARENA(arena);
    Bytes content;
    if (!blob_read(link->session, binary, arena, &content, err))
        return false;
    buffer_add(&writer->gathered, content.data, content.size);
    return writer->gathered.size < GATHER_LIMIT || flush(writer) || fail_write(err);
}

static bool write_container(Link *link, Writer *writer, const LinkedImage *image, size_t arch,
                            Error *err)
{
    LOCAL_ARENA(arena);
    Blob *binary = link_binary(link, image, arch);
    ContainerEntry entry = { .version = link->options.format == FORMAT_CONTAINER ? 1 : 2,
                             .image_kind = image->aot.items[arch] ? link->target->binary_kind
                                                                  : IMAGE_KIND_NONE,
                             .triple = link->triple,
                             .arch = link->archs.items[arch].name,
                             .kernels = image->kernels,
                             .properties = link_properties(image),
                             .image.size = binary->id.size };
    Bytes head = container_head(&entry, arena), padding = container_padding(binary->id.size);
    buffer_add(&writer->gathered, head.data, head.size);
    if (!write_binary(link, writer, binary, err))
        return false;
    buffer_add(&writer->gathered, padding.data, padding.size);
    return true;
}

static bool pack_containers(Link *link, Blob **output, Error *err)
{
    const char *path;
    AUTO_CLOSE int fd = -1;
    if (!scratch_file(&link->session->scratch, link->arena, &path, &fd, err))
        return false;
    Writer writer = { fd, { .arena = link->arena } };
    for (size_t arch = 0; arch < link->archs.count; arch++)
        vec_each (image, &link->images)
            if (!write_container(link, &writer, image, arch, err))
                return false;
    return (flush(&writer) || fail_write(err))
        && blob_from_scratch(link->session, path, output, err);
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
