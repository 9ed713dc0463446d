/* The output has an entry for each architecture and image: in version 1 each is a container of its
 * own, and in version 2 all share one. */
#include "daemon/standalone/pack.h"

#include "daemon/program/container.h"
#include "daemon/standalone/images.h"
#include "daemon/standalone/parts.h"
#include "daemon/standalone/table.h"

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

static void add_bytes(Link *link, Blobs *scraps, Bytes bytes)
{
    if (bytes.size)
        vec_push(link->arena, scraps, blob_from_bytes(link->session, bytes));
}

/* The heads, images and padding of the output, in their order. */
static Blobs lay_out(Link *link)
{
    uint32_t version = link->options.format == FORMAT_CONTAINER ? 1 : 2;
    ContainerEntries entries = { 0 };
    Blobs binaries = { 0 }, scraps = { 0 };
    for (size_t arch = 0; arch < link->archs.count; arch++)
        vec_each (image, &link->images) {
            vec_push(link->arena, &entries, entry_for(link, version, image, arch));
            vec_push(link->arena, &binaries, link_binary(link, image, arch));
        }
    for (size_t i = 0; i < binaries.count; i++) {
        add_bytes(link, &scraps, head_before(link, &entries, i));
        vec_push(link->arena, &scraps, binaries.items[i]);
        add_bytes(link, &scraps, container_padding(binaries.items[i]->id.size));
    }
    return scraps;
}

bool link_pack(Link *link, Error *err)
{
    Blobs *outputs = &link->whole->outputs;
    if (link->options.format == FORMAT_TABLE) {
        link_pack_table(link);
        return true;
    }
    if (link->options.format == FORMAT_SPIRV) {
        vec_push(link->arena, outputs, link_binary(link, &link->images.items[0], 0));
        return true;
    }
    Blobs scraps = lay_out(link);
    return parts_gather(link->session, &scraps, outputs, err);
}
