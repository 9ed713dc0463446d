/* Files nest: an archive holds objects, an object holds bundles, and a bundle may be compressed or
 * be a wrapped object in turn. Each is judged by its first bytes. */
#include "daemon/commands/device_code.h"

#include "base/spirv.h"
#include "daemon/program/mode_note.h"
#include "daemon/program/objects.h"
#include "daemon/program/summarise.h"
#include "daemon/program/unpack.h"
#include "daemon/program/wrapped_images.h"

#include <elf.h>

enum { DEEPEST_NESTING = 6 };

typedef struct {
    Session *session;
    Arena *arena;
    FileImages *images;
    LinkMode *mode;
    const char *member, *triple; /* of the archive's member and the bundle that are being read */
    uint64_t compressed_size;
    int depth;
} Search;

static bool add_any(Search search, Bytes content, Error *err);

static void add_image(const Search *search, FileImage image)
{
    image.member = search->member;
    if (!*image.triple)
        image.triple = search->triple;
    if (!image.compressed_size)
        image.compressed_size = search->compressed_size;
    if (!image.kernels.count)
        image.kernels = spirv_kernels(search->arena, image.code);
    vec_push(search->arena, search->images, image);
}

static bool add_entries(const Search *search, Bytes content, Error *err)
{
    FileImages entries = { 0 };
    if (!offload_entries(content, search->arena, &entries, err))
        return false;
    vec_each (entry, &entries) {
        if (!*entry->bundle) {
            add_image(search, *entry);
            continue;
        }
        /* The wrapper names its section like a bundle, but with less than a triple: "sycl-spir64".
         */
        bool is_wrapped = bytes_start_with(content, ELF_MAGIC) && !strchr(entry->triple, '-');
        if (is_wrapped || text_starts_with(entry->bundle, "host-") || !entry->code.size)
            continue;
        Search inside = *search;
        inside.triple = entry->triple;
        if (!add_any(inside, entry->code, err))
            return false;
    }
    return true;
}

/* After the magic come the version, the method, one or two sizes, and a hash. */
static bool add_compressed_bundle(Search search, Bytes content, Error *err)
{
    static const size_t header_sizes[] = { [1] = 20, [2] = 24, [3] = 32 };
    Reader in = { .rest = content };
    get_raw(&in, strlen(COMPRESSED_BUNDLE_MAGIC));
    uint16_t version = get_u16(&in);
    if (!version || version >= COUNT_OF(header_sizes))
        return fail(err, ERR_INPUT, "it is a compressed bundle of version %u, which is not known",
                    version);
    in = (Reader){ .rest = content };
    get_raw(&in, header_sizes[version]);
    search.compressed_size = content.size;
    return image_decompress(in.rest, search.arena, &content, err) && add_any(search, content, err);
}

/* A device's own binary is an ELF file too. That of the CPU has sections of OpenCL's. */
static bool is_device_binary(const Search *search, Bytes elf, bool *is_device, Error *err)
{
    Reader in = { .rest = elf };
    get_raw(&in, offsetof(Elf64_Ehdr, e_machine));
    uint16_t machine = get_u16(&in);
    Parts opencl = { 0 };
    *is_device = machine != EM_X86_64 && machine != EM_AARCH64 && machine != EM_PPC64
              && machine != EM_RISCV && machine != EM_386;
    if (!elf_sections(elf, ".ocl.", search->arena, &opencl, err))
        return false;
    *is_device |= opencl.count > 0;
    return true;
}

static bool add_wrapped(const Search *search, Bytes elf, Error *err)
{
    FileImages wrapped = { 0 };
    Parts lists = { 0 };
    if ((uintptr_t)elf.data % sizeof(uint64_t) != 0)
        elf.data = arena_copy(search->arena, elf.data, elf.size);
    if (!wrapped_images_read(elf, search->arena, &wrapped, err)
        || !elf_sections(elf, ".tgtimg", search->arena, &lists, err))
        return false;
    /* A file of separate debug info keeps the section, but not its content. */
    if (lists.count && lists.items[0].content.size && !wrapped.count)
        return fail(err, ERR_INPUT, "its images are not SYCL's, or are those of a newer DPC++");
    vec_each (image, &wrapped)
        add_image(search, *image);
    return true;
}

static bool add_elf(const Search *search, Bytes elf, Error *err)
{
    bool is_device;
    if (!is_device_binary(search, elf, &is_device, err))
        return false;
    if (is_device) {
        add_image(search, file_image_of(elf));
        return true;
    }
    return mode_note_read(elf, search->arena, search->mode, err) && add_entries(search, elf, err)
        && add_wrapped(search, elf, err);
}

static bool is_known_kind(Bytes content)
{
    return holds_offload_entries(content) || bytes_start_with(content, ARCHIVE_MAGIC)
        || bytes_start_with(content, COMPRESSED_BUNDLE_MAGIC)
        || bytes_start_with(content, SPIRV_MAGIC) || is_bitcode(content);
}

/* Like a linker, this passes over members that are no code. */
static bool add_member(Search search, const char *name, Bytes content, Error *err)
{
    search.member = name;
    if (!is_known_kind(content) || add_any(search, content, err))
        return true;
    return fail_reworded(err, "%s: %s", name, err->message);
}

static bool add_archive(const Search *search, Bytes content, Error *err)
{
    Parts members = { 0 };
    if (!archive_members(content, search->arena, &members, err))
        return false;
    vec_each (member, &members)
        if (!add_member(*search, member->name, member->content, err))
            return false;
    return true;
}

static bool add_any(Search search, Bytes content, Error *err)
{
    if (++search.depth > DEEPEST_NESTING)
        return fail(err, ERR_INPUT, "its files are nested more than %d deep", DEEPEST_NESTING);
    if (bytes_start_with(content, ELF_MAGIC))
        return add_elf(&search, content, err);
    if (bytes_start_with(content, ARCHIVE_MAGIC))
        return add_archive(&search, content, err);
    if (holds_offload_entries(content))
        return add_entries(&search, content, err);
    if (bytes_start_with(content, COMPRESSED_BUNDLE_MAGIC))
        return add_compressed_bundle(search, content, err);
    add_image(&search, file_image_of(content));
    return true;
}

static bool add_thin_archive(const Search *search, const ClientFile *archive, Error *err)
{
    ClientFile *members;
    size_t count;
    if (!unpack_thin_archive(search->session, archive, &members, &count, err))
        return false;
    for (const ClientFile *member = members; member < members + count; member++) {
        Bytes content;
        if (!blob_read(search->session, member->blob, search->arena, &content, err)
            || !add_member(*search, member->path, content, err))
            return false;
    }
    return true;
}

#define TABLE_TITLES "[Code|Properties|Symbols]"

static bool read_table_row(Session *session, const char *row, FileImage *image, Error *err)
{
    Strings paths = text_split(session->arena, row, "|");
    Bytes cells[3];
    ClientFile *files;
    if (paths.count != COUNT_OF(cells))
        return fail(err, ERR_INPUT, "a row does not name three files");
    if (!client_files_identify(session, &paths, &files, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        if (!client_file_check(&files[i], err)
            || !blob_read(session, files[i].blob, session->arena, &cells[i], err))
            return false;
    *image = file_image_of(cells[0]);
    image->properties = cells[1].data;
    image->kernels = text_split(session->arena, cells[2].data, "\r\n");
    return true;
}

static bool read_table(Session *session, Bytes content, FileImages *images, Error *err)
{
    Strings rows =
        text_split(session->arena, arena_copy(session->arena, content.data, content.size), "\r\n");
    for (size_t i = 1; i < rows.count; i++) {
        FileImage image;
        if (!read_table_row(session, rows.items[i], &image, err))
            return false;
        vec_push(session->arena, images, image);
    }
    return true;
}

static bool add_file(const Search *search, const ClientFile *file, Bytes content, Error *err)
{
    if (bytes_start_with(bytes_without_bom(content), TABLE_TITLES))
        return read_table(search->session, content, search->images, err);
    if (bytes_start_with(content, THIN_ARCHIVE_MAGIC))
        return add_thin_archive(search, file, err);
    if (!is_known_kind(content))
        return fail(
            err, ERR_INPUT,
            "it is not an offload container, a table, SPIR-V, bitcode, an object, a library "
            "or a program");
    return add_any(*search, content, err);
}

static void take_summary(Arena *arena, const Module *module, FileImage *image)
{
    image->why_unread = module->why_unreadable;
    if (module->why_unreadable)
        return;
    if (!*image->triple)
        image->triple = module->summary.triple;
    vec_each (symbol, &module->summary.symbols)
        if (symbol->flags & SYMBOL_KERNEL)
            vec_push(arena, &image->kernels, symbol->name);
}

/* Code that is not linked yet has no list of its kernels, so the engine reads it. */
static void name_kernels_of_bitcode(Session *session, FileImages *images)
{
    Arena *arena = session->arena;
    Modules modules = { 0 };
    VEC(FileImage *) owners = { 0 };
    vec_each (image, images)
        if (is_bitcode(image->code) && !image->kernels.count) {
            Module *module = arena_new(arena, Module);
            *module = (Module){ .name = "its bitcode",
                                .blob = blob_from_bytes(session, image->code),
                                .is_users_code = true };
            vec_push(arena, &modules, module);
            vec_push(arena, &owners, image);
        }
    Error err;
    bool ok = !modules.count || program_summarise(session, NULL, &modules, &err);
    for (size_t i = 0; i < modules.count; i++)
        if (ok)
            take_summary(arena, modules.items[i], owners.items[i]);
        else
            owners.items[i]->why_unread = text_copy(arena, err.message);
}

bool device_code_read(Session *session, const char *path, Bytes *mapped, FileImages *images,
                      LinkMode *mode, Error *err)
{
    Strings paths = strings_of(session->arena, path);
    ClientFile *file;
    if (!client_files_identify(session, &paths, &file, err) || !client_file_check(file, err)
        || !blob_map(session, file->blob, mapped, err))
        return false;
    *mode = MODE_EXACT;
    Search search = { session, session->arena, images, mode, .member = "", .triple = "" };
    if (!add_file(&search, file, *mapped, err))
        return fail_reworded(err, "%s: %s", path, err->message);
    name_kernels_of_bitcode(session, images);
    return true;
}
