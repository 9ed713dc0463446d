#include "daemon/program/loaded_elf.h"

#include "base/codec.h"

#include <gelf.h>

typedef struct {
    Elf *elf;
    bool is_object;
    Arena *arena;
    LoadedElf *loaded;
} Loading;

static bool holds_data(const GElf_Shdr *header)
{
    return header->sh_type == SHT_PROGBITS && (header->sh_flags & SHF_ALLOC)
        && !(header->sh_flags & SHF_EXECINSTR);
}

static bool header_of(const Loading *loading, size_t index, GElf_Shdr *header)
{
    return gelf_getshdr(elf_getscn(loading->elf, index), header) != NULL;
}

static uint64_t address_of_symbol(const Loading *loading, Elf_Data *symbols, size_t index)
{
    GElf_Sym symbol;
    GElf_Shdr section;
    if (!index || !gelf_getsym(symbols, (int)index, &symbol))
        return 0;
    if (loading->is_object && header_of(loading, symbol.st_shndx, &section))
        return section.sh_offset + symbol.st_value;
    return symbol.st_value;
}

/* Each kind of relocation that can fill a pointer adds a symbol's address, if any, to an addend. */
static void add_relocations(const Loading *loading, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr target = { 0 };
    if (loading->is_object
        && !(header_of(loading, header->sh_info, &target) && holds_data(&target)))
        return;
    if (!loading->is_object && !(header->sh_flags & SHF_ALLOC))
        return;
    Elf_Data *rows = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(loading->elf, header->sh_link), NULL);
    GElf_Rela row;
    for (int i = 0; gelf_getrela(rows, i, &row); i++) {
        uint64_t symbol = address_of_symbol(loading, symbols, GELF_R_SYM(row.r_info));
        vec_push(loading->arena, &loading->loaded->relocations,
                 (Relocation){ target.sh_offset + row.r_offset, symbol + (uint64_t)row.r_addend });
    }
}

static bool add_sections(const Loading *loading, Bytes content)
{
    for (Elf_Scn *section = elf_nextscn(loading->elf, NULL); section;
         section = elf_nextscn(loading->elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return false;
        if (header.sh_type == SHT_RELA)
            add_relocations(loading, section, &header);
        if (!holds_data(&header))
            continue;
        LoadedSection data = { .address = loading->is_object ? header.sh_offset : header.sh_addr };
        if (!bytes_slice(content, header.sh_offset, header.sh_size, &data.content))
            return false;
        vec_push(loading->arena, &loading->loaded->sections, data);
    }
    return true;
}

static int by_address(const void *left, const void *right)
{
    const Relocation *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

bool loaded_elf_read(Bytes content, Arena *arena, LoadedElf *loaded, Error *err)
{
    *loaded = (LoadedElf){ 0 };
    Loading loading = { elf_memory((char *)content.data, content.size), false, arena, loaded };
    GElf_Ehdr header;
    bool ok = gelf_getehdr(loading.elf, &header) != NULL;
    loading.is_object = ok && header.e_type == ET_REL;
    ok = ok && add_sections(&loading, content);
    elf_end(loading.elf);
    if (!ok)
        return fail(err, ERR_INPUT, "it is damaged or cut short");
    if (!header.e_shoff)
        return fail(err, ERR_INPUT, "it has been stripped of its section headers");
    vec_sort(&loaded->relocations, by_address);
    return true;
}

Bytes loaded_elf_bytes(const LoadedElf *loaded, uint64_t address)
{
    vec_each (section, &loaded->sections) {
        uint64_t offset = address - section->address;
        if (offset < section->content.size)
            return (Bytes){ section->content.data + offset, section->content.size - offset };
    }
    return (Bytes){ 0 };
}

uint64_t loaded_elf_word(const LoadedElf *loaded, uint64_t address)
{
    const Relocation *found = NULL;
    if (loaded->relocations.count)
        found = bsearch(&(Relocation){ .address = address }, loaded->relocations.items,
                        loaded->relocations.count, sizeof(Relocation), by_address);
    if (found)
        return found->value;
    Reader in = { .rest = loaded_elf_bytes(loaded, address) };
    return get_u64(&in);
}

const char *loaded_elf_text(const LoadedElf *loaded, uint64_t address)
{
    Bytes text = loaded_elf_bytes(loaded, loaded_elf_word(loaded, address));
    return text.data && memchr(text.data, '\0', text.size) ? text.data : NULL;
}
