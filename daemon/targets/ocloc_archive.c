#include "daemon/targets/ocloc_archive.h"

#include "base/magic.h"

#include <ar.h>

enum { ALIGNMENT = 8, HEADER_SIZE = sizeof(struct ar_hdr) };

static bool read_member(Bytes archive, size_t offset, Arena *arena, OclocMember *member)
{
    Bytes raw;
    if (!bytes_slice(archive, offset, HEADER_SIZE, &raw))
        return false;
    const struct ar_hdr *header = (const struct ar_hdr *)raw.data;
    const char *name_end = memchr(header->ar_name, '/', sizeof header->ar_name);
    if (!name_end)
        return false;
    member->name = arena_copy(arena, header->ar_name, (size_t)(name_end - header->ar_name));
    size_t size = strtoull(arena_copy(arena, header->ar_size, sizeof header->ar_size), NULL, 10);
    return bytes_slice(archive, offset + HEADER_SIZE, size, &member->content);
}

bool ocloc_archive_read(Bytes archive, Arena *arena, OclocMembers *members)
{
    *members = (OclocMembers){ 0 };
    if (!bytes_start_with(archive, ARCHIVE_MAGIC))
        return false;
    for (size_t offset = SARMAG; offset < archive.size;) {
        OclocMember member;
        if (!read_member(archive, offset, arena, &member))
            return false;
        if (!text_starts_with(member.name, "pad_"))
            vec_push(arena, members, member);
        offset += HEADER_SIZE + member.content.size + member.content.size % 2;
    }
    return true;
}

static void add_member(Buffer *archive, const char *name, Bytes content)
{
    buffer_printf(archive, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG,
                  text_format(archive->arena, "%s/", name), 0, 0, 0, 644, content.size);
    buffer_add(archive, content.data, content.size);
    buffer_align(archive, 2);
}

Bytes ocloc_archive_write(Arena *arena, const OclocMembers *members)
{
    Buffer archive = { .arena = arena };
    buffer_add_text(&archive, ARCHIVE_MAGIC);
    unsigned pads = 0;
    vec_each (member, members) {
        size_t start = archive.size + HEADER_SIZE;
        if (start % ALIGNMENT) {
            Bytes spaces = { "        ", ALIGNMENT - (start + HEADER_SIZE) % ALIGNMENT };
            add_member(&archive, text_format(arena, "pad_%u", pads++), spaces);
        }
        add_member(&archive, member->name, member->content);
    }
    return buffer_bytes(&archive);
}
