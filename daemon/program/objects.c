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

/* `name` is the kind of offloading, a dash and the triple. */
static void add_bundled(Arena *arena, const char *name, Bytes code, FileImages *entries)
{
    const char *dash = strchr(name, '-');
    FileImage entry = file_image_of(code);
    entry.bundle = name;
    entry.triple = dash ? dash + 1 : "";
    vec_push(arena, entries, entry);
}

static bool bundle_entries(Bytes bundle, Arena *arena, FileImages *entries, Error *err)
{
    Reader in = { .rest = bundle };
    if (!bytes_equal(get_raw(&in, strlen(BUNDLE_SECTION_PREFIX)), bytes_of(BUNDLE_SECTION_PREFIX)))
        return fail_damaged("bundle", err);
    for (uint64_t left = get_u64(&in); left; left--) {
        uint64_t offset = get_u64(&in);
        uint64_t size = get_u64(&in);
        uint64_t name_size = get_u64(&in);
        Bytes name = get_raw(&in, name_size);
        Bytes content;
        if (in.failed || !bytes_slice(bundle, offset, size, &content))
            return fail_damaged("bundle", err);
        add_bundled(arena, arena_copy(arena, name.data, name.size), content, entries);
    }
    if (in.failed)
        return fail_damaged("bundle", err);
    return true;
}

bool holds_offload_entries(Bytes content)
{
    return bytes_start_with(content, ELF_MAGIC) || bytes_start_with(content, CONTAINER_MAGIC)
        || bytes_start_with(content, BUNDLE_MAGIC);
}

bool offload_entries(Bytes content, Arena *arena, FileImages *entries, Error *err)
{
    if (bytes_start_with(content, CONTAINER_MAGIC))
        return container_parse(content, arena, entries, err);
    if (bytes_start_with(content, BUNDLE_MAGIC))
        return bundle_entries(content, arena, entries, err);
    Parts containers = { 0 }, bundles = { 0 };
    if (!elf_sections(content, CONTAINER_SECTION, arena, &containers, err)
        || !elf_sections(content, BUNDLE_SECTION_PREFIX, arena, &bundles, err))
        return false;
    vec_each (section, &containers)
        if (section->content.size && !container_parse(section->content, arena, entries, err))
            return false;
    vec_each (section, &bundles)
        add_bundled(arena, section->name + strlen(BUNDLE_SECTION_PREFIX), section->content,
                    entries);
    return true;
}
