#include "daemon/program/objects.h"

#include "base/codec.h"

#include <gelf.h>

static void release_elf(Elf **elf)
{
    elf_end(*elf);
}
#define AUTO_ELF __attribute__((cleanup(release_elf))) Elf

static bool fail_damaged(const char *what, Error *err)
{
    return fail(err, ERR_INPUT, "the %s is damaged or cut short", what);
}

bool archive_member_size(const struct ar_hdr *header, size_t *size)
{
    char digits[sizeof header->ar_size + 1] = "";
    memcpy(digits, header->ar_size, sizeof header->ar_size);
    *size = strtoull(digits, NULL, 10);
    return memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) == 0;
}

static bool header_at(Bytes archive, size_t offset, const struct ar_hdr **header, size_t *size)
{
    Bytes raw;
    if (!bytes_slice(archive, offset, sizeof **header, &raw))
        return false;
    *header = (const struct ar_hdr *)raw.data;
    return archive_member_size(*header, size);
}

/* BSD archives, which libelf does not know, put a long name in front of the content. */
static Part with_bsd_name(Arena *arena, const struct ar_hdr *header, Part member)
{
    if (memcmp(header->ar_name, "#1/", 3) != 0)
        return member;
    size_t size =
        strtoull(arena_copy(arena, header->ar_name + 3, sizeof header->ar_name - 3), NULL, 10);
    if (size > member.content.size)
        return member;
    return (Part){ arena_copy(arena, member.content.data, size),
                   { member.content.data + size, member.content.size - size } };
}

/* "/", "//" or "/SYM64/". A slash and a number stand for a long name, which may be a full path. */
static bool is_gnu_table(const struct ar_hdr *header)
{
    const char *name = header->ar_name;
    return name[0] == '/' && (name[1] < '0' || name[1] > '9');
}

bool archive_members(Bytes archive, Arena *arena, Parts *members, Error *err)
{
    AUTO_ELF *elf = elf_memory((char *)archive.data, archive.size);
    size_t end = SARMAG;
    for (Elf_Cmd command = ELF_C_READ_MMAP; command != ELF_C_NULL && end < archive.size;) {
        AUTO_ELF *member = elf_begin(-1, command, elf);
        const Elf_Arhdr *described = member ? elf_getarhdr(member) : NULL;
        const struct ar_hdr *header;
        size_t size;
        Part part;
        /* libelf shortens a member that runs past the end, so its header is read again. */
        if (!described || !header_at(archive, end, &header, &size)
            || !bytes_slice(archive, end + sizeof *header, size, &part.content))
            break;
        part.name = text_copy(arena, described->ar_name);
        part = with_bsd_name(arena, header, part);
        if (!is_gnu_table(header) && !text_starts_with(part.name, "__.SYMDEF"))
            vec_push(arena, members, part);
        end += sizeof *header + size + size % 2;
        command = elf_next(member);
    }
    if (end < archive.size)
        return fail_damaged("archive", err);
    return true;
}

/* A header's name is a path that ends in '/', or '/' and an offset into the table of long names. */
static bool thin_member_path(const char *name, Bytes long_names, Bytes *path)
{
    const char *start = name, *end;
    if (*name == '/') {
        size_t offset = strtoull(name + 1, NULL, 10);
        if (offset >= long_names.size)
            return false;
        start = long_names.data + offset;
        end = memmem(start, long_names.size - offset, "/\n", 2);
    } else {
        end = strchr(name, '/');
    }
    if (!end)
        return false;
    *path = (Bytes){ start, (size_t)(end - start) };
    return true;
}

/* By hand, because libelf does not read thin archives. */
bool thin_archive_members(Bytes archive, Arena *arena, Strings *paths, Error *err)
{
    Bytes names = bytes_of("");
    for (size_t at = SARMAG, size; at < archive.size;) {
        const struct ar_hdr *header;
        if (!header_at(archive, at, &header, &size))
            return fail_damaged("thin archive", err);
        at += sizeof *header;
        const char *name = arena_copy(arena, header->ar_name, sizeof header->ar_name);
        if (is_gnu_table(header)) {
            Bytes table;
            if (!bytes_slice(archive, at, size, &table))
                return fail_damaged("thin archive", err);
            if (name[1] == '/')
                names = table;
            at += size + size % 2;
            continue;
        }
        Bytes path;
        if (!thin_member_path(name, names, &path))
            return fail_damaged("thin archive", err);
        if (*name == '/' && strchr(name, ':'))
            return fail(err, ERR_INPUT, "the thin archive holds another archive; flatten it");
        vec_push(arena, paths, arena_copy(arena, path.data, path.size));
    }
    return true;
}

/* An archive aligns its members to two bytes, and libelf needs more. */
static Elf *open_object(Arena *scratch, Bytes object)
{
    char *aligned = (char *)object.data;
    if ((uintptr_t)aligned % sizeof(uint64_t) != 0)
        aligned = arena_copy(scratch, object.data, object.size);
    return elf_memory(aligned, object.size);
}

bool elf_sections(Bytes object, const char *prefix, Arena *arena, Parts *sections, Error *err)
{
    LOCAL_ARENA(scratch);
    AUTO_ELF *elf = open_object(scratch, object);
    size_t names, count;
    GElf_Ehdr file_header;
    if (!elf || !gelf_getehdr(elf, &file_header) || elf_getshdrstrndx(elf, &names) != 0
        || elf_getshdrnum(elf, &count) != 0 || (file_header.e_shoff && !count))
        return fail_damaged("object", err);
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return fail_damaged("object", err);
        const char *name = elf_strptr(elf, names, header.sh_name);
        Bytes content = { object.data, 0 };
        if (!name)
            return fail_damaged("object", err);
        if (!text_starts_with(name, prefix))
            continue;
        if (header.sh_type != SHT_NOBITS
            && !bytes_slice(object, header.sh_offset, header.sh_size, &content))
            return fail_damaged("object", err);
        vec_push(arena, sections, (Part){ text_copy(arena, name), content });
    }
    return true;
}

static bool undefined_symbols(Elf *elf, GElf_Word table_type, Arena *arena, Strings *names)
{
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return false;
        if (header.sh_type != table_type)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
            const char *name = symbol.st_shndx == SHN_UNDEF
                                 ? elf_strptr(elf, header.sh_link, symbol.st_name)
                                 : NULL;
            if (name)
                vec_push(arena, names, text_copy(arena, name));
        }
    }
    return true;
}

bool elf_undefined_symbols(Bytes object, Arena *arena, Strings *names, Error *err)
{
    LOCAL_ARENA(scratch);
    AUTO_ELF *elf = open_object(scratch, object);
    return undefined_symbols(elf, SHT_SYMTAB, arena, names) || fail_damaged("object", err);
}

Strings shared_library_imports(int fd, Arena *arena)
{
    AUTO_ELF *elf = elf_begin(fd, ELF_C_READ, NULL);
    Strings names = { 0 };
    undefined_symbols(elf, SHT_DYNSYM, arena, &names);
    return names;
}

bool bundle_entries(Bytes bundle, Arena *arena, Parts *entries, Error *err)
{
    Reader in = { .rest = bundle };
    if (!bytes_equal(get_raw(&in, strlen(BUNDLE_MAGIC)), bytes_of(BUNDLE_MAGIC)))
        return fail_damaged("bundle", err);
    for (uint64_t left = get_u64(&in); left; left--) {
        uint64_t offset = get_u64(&in);
        uint64_t size = get_u64(&in);
        uint64_t name_size = get_u64(&in);
        Bytes name = get_raw(&in, name_size);
        Bytes content;
        if (in.failed || !bytes_slice(bundle, offset, size, &content))
            return fail_damaged("bundle", err);
        vec_push(arena, entries, (Part){ arena_copy(arena, name.data, name.size), content });
    }
    if (in.failed)
        return fail_damaged("bundle", err);
    return true;
}
