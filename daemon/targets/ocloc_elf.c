/* A file is taken apart into its sections, changed, and laid out again as its writer would have.
 * There are two writers. ocloc's own puts the section headers first and aligns everything to 8
 * bytes. That of the compiler, for the format called zebin, puts them last. It aligned only notes
 * in 2022, and now aligns everything too, and reserves room after some sections.
 *
 * A file counts as understood only if laying it out unchanged gives the same bytes. A section is
 * added only between the kinds of sections that the model has around it, and only to a file that
 * has, beside code, data and relocations, no kind of section that the model lacks. */
#include "daemon/targets/ocloc_elf.h"

#include "base/magic.h"
#include "base/text.h"

#include <elf.h>

#define SHT_SPIRV 0xff000009U

typedef struct {
    Elf64_Shdr header;
    Bytes content;
    Bytes reserve; /* what follows it, beyond the padding that alignment would give */
} Section;

typedef struct {
    Elf64_Ehdr header;
    bool has_headers_first, aligns_all;
    VEC(Section) sections; /* the last has the names, of symbols too */
} ElfFile;

static Bytes lay_out(Arena *arena, const ElfFile *file)
{
    size_t count = file->sections.count, table_size = count * sizeof(Elf64_Shdr);
    Elf64_Ehdr header = file->header;
    Elf64_Shdr *table = arena_array(arena, Elf64_Shdr, count);
    Buffer out = { .arena = arena };
    buffer_add(&out, &header, sizeof header);
    if (file->has_headers_first)
        buffer_add(&out, table, table_size);
    table[0] = file->sections.items[0].header;
    for (size_t i = 1; i < count; i++) {
        const Section *section = &file->sections.items[i];
        table[i] = section->header;
        if (section->header.sh_type == SHT_NOTE)
            buffer_align(&out, 4);
        /* Newer releases give an empty section, such as BuildOptions, no place. */
        if (section->content.size || section->header.sh_offset)
            table[i].sh_offset = out.size;
        if (section->header.sh_type != SHT_NOBITS)
            table[i].sh_size = section->content.size;
        buffer_add(&out, section->content.data, section->content.size);
        if (file->aligns_all) {
            buffer_add(&out, section->reserve.data, section->reserve.size);
            buffer_align(&out, 8);
        }
    }
    if (!file->has_headers_first) {
        header.e_shoff = out.size;
        buffer_add(&out, table, table_size);
    }
    header.e_shnum = (Elf64_Half)count;
    header.e_shstrndx = (Elf64_Half)(count - 1);
    memcpy(out.data, &header, sizeof header);
    memcpy(out.data + header.e_shoff, table, table_size);
    return buffer_bytes(&out);
}

static void find_reserves(Bytes bytes, ElfFile *file)
{
    for (size_t i = 1; i + 1 < file->sections.count; i++) {
        Section *section = &file->sections.items[i];
        size_t end = section->header.sh_offset + section->content.size;
        size_t next = section[1].header.sh_offset;
        if (section->header.sh_type == SHT_NOTE && next >= end + 8)
            bytes_slice(bytes, end, next - end, &section->reserve);
    }
}

/* A zebin that fits both alignments does not tell how it would take another section. */
static bool find_alignment(Arena *arena, Bytes bytes, ElfFile *file)
{
    bool fits_notes_only = !file->has_headers_first && bytes_equal(lay_out(arena, file), bytes);
    file->aligns_all = true;
    find_reserves(bytes, file);
    file->aligns_all = bytes_equal(lay_out(arena, file), bytes);
    return file->aligns_all != fits_notes_only;
}

static bool take_apart(Arena *arena, Bytes bytes, ElfFile *file)
{
    *file = (ElfFile){ 0 };
    Elf64_Ehdr *header = &file->header;
    if (!bytes_start_with(bytes, ELF_MAGIC) || bytes.size < sizeof *header)
        return false;
    memcpy(header, bytes.data, sizeof *header);
    Bytes table;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum || header->e_shnum < 2
        || header->e_shnum >= SHN_LORESERVE - 1
        || !bytes_slice(bytes, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), &table))
        return false;
    file->has_headers_first = header->e_shoff == sizeof *header;
    size_t total = 0;
    for (size_t offset = 0; offset < table.size; offset += sizeof(Elf64_Shdr)) {
        Section section = { 0 };
        memcpy(&section.header, table.data + offset, sizeof section.header);
        size_t size = section.header.sh_type == SHT_NOBITS ? 0 : section.header.sh_size;
        total += size;
        if (!bytes_slice(bytes, section.header.sh_offset, size, &section.content)
            || total > bytes.size)
            return false;
        vec_push(arena, &file->sections, section);
    }
    return find_alignment(arena, bytes, file);
}

/* False unless there is exactly one, and it is not the last. */
static bool find_only(const ElfFile *file, Elf64_Word type, size_t *index)
{
    size_t count = 0;
    for (size_t i = 0; i < file->sections.count; i++)
        if (file->sections.items[i].header.sh_type == type) {
            *index = i;
            count++;
        }
    return count == 1 && *index + 1 < file->sections.count;
}

static bool take_apart_with_ir(Arena *arena, Bytes bytes, ElfFile *file, size_t *index)
{
    return take_apart(arena, bytes, file) && find_only(file, SHT_SPIRV, index) && *index > 0;
}

static Bytes *names_of(const ElfFile *file)
{
    return &file->sections.items[file->sections.count - 1].content;
}

/* With its NUL. */
static bool name_of(const ElfFile *file, size_t index, Bytes *name)
{
    Bytes names = *names_of(file);
    size_t offset = file->sections.items[index].header.sh_name;
    return offset < names.size
        && bytes_slice(names, offset, strnlen(names.data + offset, names.size - offset) + 1, name);
}

/* Sections from `index` on, and names from `name_offset` on, are about to move. */
typedef struct {
    size_t index, name_offset;
    int sections, name_bytes; /* by so many */
} Shift;

static Elf64_Word shifted_index(Shift shift, Elf64_Word index)
{
    if (index < shift.index || index >= SHN_LORESERVE)
        return index;
    return index + (Elf64_Word)shift.sections;
}

static Elf64_Word shifted_name(Shift shift, Elf64_Word offset)
{
    return offset < shift.name_offset ? offset : offset + (Elf64_Word)shift.name_bytes;
}

static Bytes shifted_symbols(Arena *arena, Shift shift, Bytes table)
{
    Elf64_Sym *symbols = arena_copy(arena, table.data, table.size);
    for (size_t i = 0; i < table.size / sizeof *symbols; i++) {
        symbols[i].st_name = shifted_name(shift, symbols[i].st_name);
        symbols[i].st_shndx = (Elf64_Section)shifted_index(shift, symbols[i].st_shndx);
    }
    return (Bytes){ (const char *)symbols, table.size };
}

static bool is_relocations(const Elf64_Shdr *header)
{
    return header->sh_type == SHT_REL || header->sh_type == SHT_RELA;
}

static void shift_references(Arena *arena, ElfFile *file, Shift shift)
{
    vec_each (section, &file->sections) {
        Elf64_Shdr *header = &section->header;
        header->sh_name = shifted_name(shift, header->sh_name);
        header->sh_link = shifted_index(shift, header->sh_link);
        if (is_relocations(header))
            header->sh_info = shifted_index(shift, header->sh_info);
        if (header->sh_type == SHT_SYMTAB)
            section->content = shifted_symbols(arena, shift, section->content);
    }
}

static Bytes spliced(Arena *arena, Bytes old, size_t offset, size_t removed, Bytes added)
{
    Buffer out = { .arena = arena };
    buffer_add(&out, old.data, offset);
    buffer_add(&out, added.data, added.size);
    buffer_add(&out, old.data + offset + removed, old.size - offset - removed);
    return buffer_bytes(&out);
}

static bool is_familiar(const ElfFile *model, const ElfFile *file, size_t index)
{
    const Elf64_Shdr *header = &file->sections.items[index].header;
    if (header->sh_type == SHT_SPIRV)
        return false;
    if (header->sh_flags & SHF_ALLOC || is_relocations(header))
        return true;
    /* The formats of printf are data that is not loaded. */
    Bytes name;
    if (name_of(file, index, &name) && text_equal(name.data, ".data.const.string"))
        return true;
    vec_each (known, &model->sections)
        if (known->header.sh_type == header->sh_type && known->header.sh_flags == header->sh_flags)
            return true;
    return false;
}

/* Where the model's section `ir` belongs in `file`. */
static bool find_place(const ElfFile *model, size_t ir, const ElfFile *file, size_t *place)
{
    for (size_t i = 0; i < file->sections.count; i++)
        if (!is_familiar(model, file, i))
            return false;
    size_t before;
    if (file->header.e_type != model->header.e_type
        || !find_only(file, model->sections.items[ir - 1].header.sh_type, &before))
        return false;
    *place = before + 1;
    return file->sections.items[*place].header.sh_type
        == model->sections.items[ir + 1].header.sh_type;
}

bool ocloc_elf_replace_ir(Arena *arena, Bytes model, Bytes spirv, Bytes *result)
{
    ElfFile file;
    size_t ir;
    if (!take_apart_with_ir(arena, model, &file, &ir))
        return false;
    file.sections.items[ir].content = spirv;
    *result = lay_out(arena, &file);
    return true;
}

bool ocloc_elf_add_ir(Arena *arena, Bytes model, Bytes bare, Bytes spirv, Bytes *result)
{
    ElfFile pattern, file;
    size_t ir, place;
    Bytes name, next_name;
    if (!take_apart_with_ir(arena, model, &pattern, &ir) || !name_of(&pattern, ir, &name)
        || !take_apart(arena, bare, &file) || !find_place(&pattern, ir, &file, &place)
        || !name_of(&file, place, &next_name))
        return false;
    /* Names are in the order of their sections. */
    Section added = { pattern.sections.items[ir].header, .content = spirv };
    added.header.sh_name = file.sections.items[place].header.sh_name;
    shift_references(arena, &file, (Shift){ place, added.header.sh_name, 1, (int)name.size });
    *names_of(&file) = spliced(arena, *names_of(&file), added.header.sh_name, 0, name);
    vec_push(arena, &file.sections, added);
    Section *at = &file.sections.items[place];
    memmove(at + 1, at, (file.sections.count - 1 - place) * sizeof *at);
    *at = added;
    *result = lay_out(arena, &file);
    return true;
}

bool ocloc_elf_remove_ir(Arena *arena, Bytes model, Bytes full, Bytes spirv, Bytes *result)
{
    ElfFile file;
    size_t ir;
    Bytes name, restored;
    if (!take_apart_with_ir(arena, full, &file, &ir) || !name_of(&file, ir, &name))
        return false;
    Section *at = &file.sections.items[ir];
    size_t name_offset = at->header.sh_name;
    shift_references(arena, &file, (Shift){ ir + 1, name_offset + name.size, -1, -(int)name.size });
    *names_of(&file) = spliced(arena, *names_of(&file), name_offset, name.size, bytes_of(""));
    file.sections.count--;
    memmove(at, at + 1, (file.sections.count - ir) * sizeof *at);
    *result = lay_out(arena, &file);
    return ocloc_elf_add_ir(arena, model, *result, spirv, &restored) && bytes_equal(restored, full);
}
