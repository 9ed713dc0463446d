/* The wrapper describes each image to the SYCL runtime in a structure of pointers. A stripped
 * program has no symbol for it, so its data is searched for the structure's first bytes, and a
 * match counts if its pointers lead to a target's name and to an image. */
#include "daemon/program/wrapped_images.h"

#include "base/codec.h"
#include "cache/compression.h"
#include "proto/engine/properties.h"

#include <gelf.h>

/* The data of a 64-bit ELF file as a running program would see it: by address, and with its
 * pointers relocated. In an object, a section's address is its place in the file. */

typedef struct {
    uint64_t address;
    Bytes content;
} LoadedSection;

typedef struct {
    uint64_t address, value;
} Relocation;

typedef struct {
    Arena *arena;
    Elf *elf; /* only while it is being read */
    bool is_object;
    VEC(LoadedSection) sections; /* those with data, which point into the file */
    VEC(Relocation) relocations; /* sorted */
} LoadedElf;

static bool holds_data(const GElf_Shdr *header)
{
    return header->sh_type == SHT_PROGBITS && (header->sh_flags & SHF_ALLOC)
        && !(header->sh_flags & SHF_EXECINSTR);
}

static bool header_of(const LoadedElf *loaded, size_t index, GElf_Shdr *header)
{
    return gelf_getshdr(elf_getscn(loaded->elf, index), header) != NULL;
}

static uint64_t address_of_symbol(const LoadedElf *loaded, Elf_Data *symbols, size_t index)
{
    GElf_Sym symbol;
    GElf_Shdr section;
    if (!index || !gelf_getsym(symbols, (int)index, &symbol))
        return 0;
    if (loaded->is_object && header_of(loaded, symbol.st_shndx, &section))
        return section.sh_offset + symbol.st_value;
    return symbol.st_value;
}

/* Each kind of relocation that can fill a pointer adds a symbol's address, if any, to an addend. */
static void add_relocations(LoadedElf *loaded, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr target = { 0 };
    if (loaded->is_object && !(header_of(loaded, header->sh_info, &target) && holds_data(&target)))
        return;
    if (!loaded->is_object && !(header->sh_flags & SHF_ALLOC))
        return;
    Elf_Data *rows = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(loaded->elf, header->sh_link), NULL);
    GElf_Rela row;
    for (int i = 0; gelf_getrela(rows, i, &row); i++) {
        uint64_t symbol = address_of_symbol(loaded, symbols, GELF_R_SYM(row.r_info));
        vec_push(loaded->arena, &loaded->relocations,
                 (Relocation){ target.sh_offset + row.r_offset, symbol + (uint64_t)row.r_addend });
    }
}

static bool add_sections(LoadedElf *loaded, Bytes content)
{
    for (Elf_Scn *section = elf_nextscn(loaded->elf, NULL); section;
         section = elf_nextscn(loaded->elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return false;
        if (header.sh_type == SHT_RELA)
            add_relocations(loaded, section, &header);
        if (!holds_data(&header))
            continue;
        LoadedSection data = { .address = loaded->is_object ? header.sh_offset : header.sh_addr };
        if (!bytes_slice(content, header.sh_offset, header.sh_size, &data.content))
            return false;
        vec_push(loaded->arena, &loaded->sections, data);
    }
    return true;
}

static int by_address(const void *left, const void *right)
{
    const Relocation *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* `content` must be aligned. Fails with ERR_INPUT. */
static bool loaded_elf_read(Bytes content, Arena *arena, LoadedElf *loaded, Error *err)
{
    *loaded = (LoadedElf){ .arena = arena, .elf = elf_memory((char *)content.data, content.size) };
    GElf_Ehdr header;
    bool ok = gelf_getehdr(loaded->elf, &header) != NULL;
    loaded->is_object = ok && header.e_type == ET_REL;
    ok = ok && add_sections(loaded, content);
    elf_end(loaded->elf);
    if (!ok)
        return fail(err, ERR_INPUT, "it is damaged or cut short");
    if (!header.e_shoff)
        return fail(err, ERR_INPUT, "it has been stripped of its section headers");
    vec_sort(&loaded->relocations, by_address);
    return true;
}

/* From the address to the end of its section; the data is NULL if no section has it. */
static Bytes loaded_elf_bytes(const LoadedElf *loaded, uint64_t address)
{
    vec_each (section, &loaded->sections) {
        uint64_t offset = address - section->address;
        if (offset < section->content.size)
            return (Bytes){ section->content.data + offset, section->content.size - offset };
    }
    return (Bytes){ 0 };
}

/* The pointer or number of 8 bytes at the address, or 0. */
static uint64_t loaded_elf_word(const LoadedElf *loaded, uint64_t address)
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

/* The string that the pointer at the address leads to, or NULL. */
static const char *loaded_elf_text(const LoadedElf *loaded, uint64_t address)
{
    Bytes text = loaded_elf_bytes(loaded, loaded_elf_word(loaded, address));
    return text.data && memchr(text.data, '\0', text.size) ? text.data : NULL;
}

/* A descriptor starts with a u16 version, and a byte each for its kind and its image's format. */
#define DESCRIPTOR_START "\x02\x00\x04"

enum { FORMAT_AT = 3, FORMAT_COMPRESSED = 4, POINTER_SIZE = 8, LARGEST_IMAGE = INT32_MAX };
/* Where its pointers are. A range is a pointer to the first item and one past the last. */
enum { TARGET = 8, COMPILE_OPTIONS = 16, LINK_OPTIONS = 24, CODE = 48, KERNELS = 64, SETS = 80 };
enum { SET_SIZE = 24, SET_PROPERTIES = 8 };
enum { PROPERTY_SIZE = 32, PROPERTY_DATA = 8, PROPERTY_TYPE = 16, PROPERTY_LENGTH = 24 };
enum { TYPE_NUMBER = 1, TYPE_BITS = 2 };

typedef struct {
    uint64_t start, end;
} Range;

static bool get_range(const LoadedElf *elf, uint64_t at, uint64_t item_size, Range *range)
{
    *range = (Range){ loaded_elf_word(elf, at), loaded_elf_word(elf, at + POINTER_SIZE) };
    uint64_t size = range->end - range->start;
    return size % item_size == 0 && size <= loaded_elf_bytes(elf, range->start).size;
}

static bool add_property(const LoadedElf *elf, uint64_t at, const char *set, Properties *properties)
{
    const char *name = loaded_elf_text(elf, at);
    uint32_t type = (uint32_t)loaded_elf_word(elf, at + PROPERTY_TYPE);
    uint64_t length = loaded_elf_word(elf, at + PROPERTY_LENGTH);
    if (!name)
        return false;
    if (type == TYPE_NUMBER) {
        properties_add_number(properties, set, name, (uint32_t)length);
        return true;
    }
    Reader in = { 0 };
    Bytes data = loaded_elf_bytes(elf, loaded_elf_word(elf, at + PROPERTY_DATA));
    if (!bytes_slice(data, 0, length, &in.rest))
        return false;
    uint64_t bits = type == TYPE_BITS ? get_u64(&in) : length * 8;
    Bytes value = get_raw(&in, bits / 8 + (bits % 8 != 0));
    properties_add_bits(properties, set, name, value.data ? value : bytes_of(""), bits);
    return !in.failed;
}

static bool read_properties(const LoadedElf *elf, uint64_t descriptor, Arena *arena,
                            FileImage *image)
{
    Properties properties = { .arena = arena };
    Range sets, items;
    if (!get_range(elf, descriptor + SETS, SET_SIZE, &sets))
        return false;
    for (uint64_t set = sets.start; set != sets.end; set += SET_SIZE) {
        const char *name = loaded_elf_text(elf, set);
        if (!name || !get_range(elf, set + SET_PROPERTIES, PROPERTY_SIZE, &items))
            return false;
        for (uint64_t item = items.start; item != items.end; item += PROPERTY_SIZE)
            if (!add_property(elf, item, name, &properties))
                return false;
    }
    image->properties = properties_format(&properties);
    return true;
}

typedef struct {
    uint64_t size, name_at;
} KernelLayout;

/* The new offload driver lists kernels in a longer structure, whose name lies where the old one has
 * zeros. */
static KernelLayout kernel_layout(const LoadedElf *elf, uint64_t first_kernel)
{
    static const KernelLayout old_driver = { 32, 8 }, new_driver = { 56, 24 };
    return loaded_elf_word(elf, first_kernel + new_driver.name_at) ? new_driver : old_driver;
}

static bool read_kernels(const LoadedElf *elf, uint64_t descriptor, Arena *arena, FileImage *image)
{
    KernelLayout layout = kernel_layout(elf, loaded_elf_word(elf, descriptor + KERNELS));
    Range kernels;
    if (!get_range(elf, descriptor + KERNELS, layout.size, &kernels))
        return false;
    for (uint64_t kernel = kernels.start; kernel != kernels.end; kernel += layout.size) {
        const char *name = loaded_elf_text(elf, kernel + layout.name_at);
        if (!name)
            return false;
        vec_push(arena, &image->kernels, name);
    }
    return true;
}

static const char *read_options(const LoadedElf *elf, uint64_t descriptor, Arena *arena)
{
    const char *compile = loaded_elf_text(elf, descriptor + COMPILE_OPTIONS);
    const char *link = loaded_elf_text(elf, descriptor + LINK_OPTIONS);
    Strings words = text_split(arena, compile, " "), link_words = text_split(arena, link, " ");
    strings_append(arena, &words, &link_words);
    return strings_join(arena, &words, " ");
}

bool image_decompress(Bytes frame, Arena *arena, Bytes *content, Error *err)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size > LARGEST_IMAGE || !decompress_bytes(frame, size, arena, content))
        return fail(err, ERR_INPUT, "its compressed code is damaged, over 2 GiB, or not zstd");
    return true;
}

static bool add_if_descriptor(const LoadedElf *elf, uint64_t at, Arena *arena, FileImages *images,
                              Error *err)
{
    const char *target = loaded_elf_text(elf, at + TARGET);
    Range code;
    if (!target || !*target || !get_range(elf, at + CODE, 1, &code) || code.start == code.end)
        return true;
    FileImage image =
        file_image_of((Bytes){ loaded_elf_bytes(elf, code.start).data, code.end - code.start });
    image.triple = target;
    image.options = read_options(elf, at, arena);
    if (!read_kernels(elf, at, arena, &image) || !read_properties(elf, at, arena, &image))
        return fail(err, ERR_INPUT, "the description of an image is damaged, or of a newer DPC++");
    Bytes descriptor = loaded_elf_bytes(elf, at);
    if (descriptor.size > FORMAT_AT && descriptor.data[FORMAT_AT] == FORMAT_COMPRESSED) {
        image.compressed_size = image.code.size;
        if (!image_decompress(image.code, arena, &image.code, err))
            return false;
    }
    vec_push(arena, images, image);
    return true;
}

bool wrapped_images_read(Bytes elf, Arena *arena, FileImages *images, Error *err)
{
    LOCAL_ARENA(local);
    LoadedElf loaded;
    if (!loaded_elf_read(elf, local, &loaded, err))
        return false;
    vec_each (section, &loaded.sections)
        for (size_t at = 0; at + POINTER_SIZE <= section->content.size; at += POINTER_SIZE)
            if (memcmp(section->content.data + at, DESCRIPTOR_START, FORMAT_AT) == 0
                && !add_if_descriptor(&loaded, section->address + at, arena, images, err))
                return false;
    return true;
}
