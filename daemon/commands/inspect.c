#include "daemon/commands/inspect.h"

#include "base/files.h"
#include "daemon/commands/property_report.h"
#include "daemon/program/container.h"
#include "daemon/program/demangle.h"
#include "daemon/program/objects.h"
#include "daemon/request/client_files.h"
#include "daemon/request/report.h"

#include <unistd.h>

typedef struct {
    const char *path, *folder;
    bool json;
} InspectOptions;

static bool parse_options(const Strings *args, InspectOptions *options, Error *err)
{
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        if (text_equal(arg, "--json")) {
            options->json = true;
        } else if (text_equal(arg, "--extract") && i + 1 < args->count) {
            i++;
            options->folder = args->items[i];
        } else if (text_starts_with(arg, "--extract=")) {
            options->folder = text_after(arg, "--extract=");
        } else if (*arg != '-' && !options->path) {
            options->path = arg;
        } else {
            return fail(err, ERR_INPUT, "'inspect' takes no '%s'; see syclink --help", arg);
        }
    }
    if (!options->path)
        return fail(err, ERR_INPUT, "usage: syclink inspect FILE [--extract DIR]");
    return true;
}

static Strings spirv_entry_points(Arena *arena, Bytes module)
{
    enum { HEADER_SIZE = 20, OP_ENTRY_POINT = 15, NAME_OFFSET = 8 };
    Strings names = { 0 };
    Reader in = { .rest = module };
    get_raw(&in, HEADER_SIZE);
    /* An instruction starts with its count of words and its opcode. Past the end, both read as 0.
     */
    for (uint32_t word = get_u32(&in); word >> 16; word = get_u32(&in)) {
        Bytes operands = get_raw(&in, ((word >> 16) - 1) * sizeof word);
        if ((word & 0xFFFF) == OP_ENTRY_POINT && operands.size > NAME_OFFSET)
            vec_push(arena, &names,
                     arena_copy(arena, operands.data + NAME_OFFSET, operands.size - NAME_OFFSET));
    }
    return names;
}

static bool read_entries(Arena *arena, Bytes content, ContainerEntries *entries, Error *err)
{
    if (bytes_start_with(content, CONTAINER_MAGIC))
        return container_parse(content, arena, entries, err);
    Parts sections = { 0 };
    bool is_elf = bytes_start_with(content, ELF_MAGIC);
    if (!is_elf && !bytes_start_with(content, SPIRV_MAGIC))
        return fail(err, ERR_INPUT, "it is not an offload container, a table, SPIR-V or an object");
    if (is_elf && !elf_sections(content, ".llvm.offloading", arena, &sections, err))
        return false;
    vec_each (section, &sections)
        if (!container_parse(section->content, arena, entries, err))
            return false;
    if (sections.count)
        return true;
    ContainerEntry bare = { .triple = "", .arch = "", .properties = "", .image = content };
    if (!is_elf)
        bare.kernels = spirv_entry_points(arena, content);
    vec_push(arena, entries, bare);
    return true;
}

#define TABLE_TITLES "[Code|Properties|Symbols]"

static bool read_table_row(Session *session, const char *row, ContainerEntry *entry, Error *err)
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
    *entry = (ContainerEntry){ .triple = "",
                               .arch = "",
                               .image = cells[0],
                               .properties = cells[1].data,
                               .kernels = text_split(session->arena, cells[2].data, "\r\n") };
    return true;
}

static bool read_table(Session *session, Bytes content, ContainerEntries *entries, Error *err)
{
    Strings rows =
        text_split(session->arena, arena_copy(session->arena, content.data, content.size), "\r\n");
    for (size_t i = 1; i < rows.count; i++) {
        ContainerEntry entry;
        if (!read_table_row(session, rows.items[i], &entry, err))
            return false;
        vec_push(session->arena, entries, entry);
    }
    return true;
}

static bool read_file(Session *session, Bytes content, ContainerEntries *entries, Error *err)
{
    if (bytes_start_with(bytes_without_bom(content), TABLE_TITLES))
        return read_table(session, content, entries, err);
    return read_entries(session->arena, content, entries, err);
}

static const char *kind_of(const ContainerEntry *entry)
{
    if (bytes_start_with(entry->image, SPIRV_MAGIC))
        return "spv";
    return is_bitcode(entry->image) ? "bc" : "bin";
}

static void print_text(Session *session, const ContainerEntry *entry, size_t number)
{
    session_print(session, STDOUT_FILENO, "image %zu: %s, %zu bytes%s%s%s%s\n", number,
                  kind_of(entry), entry->image.size, *entry->triple ? ", triple " : "",
                  entry->triple, *entry->arch ? ", arch " : "", entry->arch);
    vec_each (kernel, &entry->kernels) {
        const char *readable = demangle(session->arena, *kernel);
        if (text_equal(readable, *kernel))
            session_print(session, STDOUT_FILENO, "  kernel %s\n", *kernel);
        else
            session_print(session, STDOUT_FILENO, "  kernel %s (%s)\n", *kernel, readable);
    }
    session_print(session, STDOUT_FILENO, "%s",
                  property_report_text(session->arena, entry->properties));
}

static json_t *entry_json(Arena *arena, const ContainerEntry *entry)
{
    json_t *kernels = json_array();
    vec_each (kernel, &entry->kernels)
        json_array_append_new(kernels, report_json_text(*kernel));
    return json_pack("{ss sI so so so so}", "kind", kind_of(entry), "size",
                     (json_int_t)entry->image.size, "triple", report_json_text(entry->triple),
                     "arch", report_json_text(entry->arch), "kernels", kernels, "properties",
                     property_report_json(arena, entry->properties));
}

static void print_json(Session *session, const ContainerEntries *entries)
{
    json_t *images = json_array();
    vec_each (entry, entries)
        json_array_append_new(images, entry_json(session->arena, entry));
    report_print_json(session, json_pack("{so}", "images", images));
}

static bool extract(Session *session, const ContainerEntries *entries, const char *folder,
                    Error *err)
{
    for (size_t i = 0; i < entries->count; i++) {
        const ContainerEntry *entry = &entries->items[i];
        const char *name = text_format(session->arena, "image%zu.%s", i, kind_of(entry));
        if (!blob_deliver(session, blob_from_bytes(session, entry->image),
                          path_join(session->arena, folder, name), WRITE_CREATE_FOLDERS, err))
            return false;
    }
    return true;
}

bool inspect_command(Session *session, Error *err)
{
    InspectOptions options = { 0 };
    if (!parse_options(&session->request.args, &options, err))
        return false;
    Strings paths = strings_of(session->arena, options.path);
    ClientFile *file;
    AUTO_UNMAP Bytes content = { 0 };
    ContainerEntries entries = { 0 };
    if (!client_files_identify(session, &paths, &file, err) || !client_file_check(file, err)
        || !blob_map(session, file->blob, &content, err))
        return false;
    if (!read_file(session, content, &entries, err))
        return fail_reworded(err, "%s: %s", options.path, err->message);
    if (options.json) {
        print_json(session, &entries);
    } else {
        for (size_t i = 0; i < entries.count; i++)
            print_text(session, &entries.items[i], i);
    }
    if (options.folder)
        return extract(session, &entries, options.folder, err);
    return true;
}
