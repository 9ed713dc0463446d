/* `syclink inspect`: the images of a file. */
#include "daemon/commands/commands.h"

#include "base/files.h"
#include "base/magic.h"
#include "daemon/commands/device_code.h"
#include "daemon/commands/property_report.h"
#include "daemon/program/kernel_names.h"
#include "daemon/request/blob.h"
#include "daemon/request/printing.h"

#include <inttypes.h>
#include <unistd.h>

static const char *kind_of(const FileImage *image)
{
    if (bytes_start_with(image->code, SPIRV_MAGIC))
        return "spv";
    return is_bitcode(image->code) ? "bc" : "bin";
}

static const char *labelled(Arena *arena, const char *label, const char *value)
{
    return *value ? text_format(arena, ", %s %s", label, value) : "";
}

static void print_text(Session *session, const FileImage *image, size_t number)
{
    Arena *arena = session->arena;
    const char *compressed = "";
    if (image->compressed_size)
        compressed = text_format(arena, " (%" PRIu64 " compressed)", image->compressed_size);
    session_print(session, STDOUT_FILENO, "image %zu: %s, %zu bytes%s%s%s%s\n", number,
                  kind_of(image), image->code.size, compressed,
                  labelled(arena, "triple", image->triple), labelled(arena, "arch", image->arch),
                  labelled(arena, "in", image->member));
    if (*image->options)
        session_print(session, STDOUT_FILENO, "  options %s\n", image->options);
    if (image->why_unread)
        session_print(session, STDOUT_FILENO, "  its kernels are not known: %s\n",
                      image->why_unread);
    vec_each (kernel, &image->kernels) {
        const char *readable = demangle(session->arena, *kernel);
        if (text_equal(readable, *kernel))
            session_print(session, STDOUT_FILENO, "  kernel %s\n", *kernel);
        else
            session_print(session, STDOUT_FILENO, "  kernel %s (%s)\n", *kernel, readable);
    }
    session_print(session, STDOUT_FILENO, "%s",
                  property_report_text(session->arena, image->properties));
}

static void print_as_text(Session *session, const char *path, Bytes content,
                          const FileImages *images, LinkMode mode)
{
    for (size_t i = 0; i < images->count; i++)
        print_text(session, &images->items[i], i);
    if (!images->count)
        session_print(session, STDOUT_FILENO, "%s has no device code\n", path);
    if (mode != MODE_EXACT)
        session_print(session, STDOUT_FILENO,
                      "mode: %s; for a release, compile and link it again in exact mode\n",
                      mode_names[mode]);
    else if (images->count && bytes_start_with(content, ELF_MAGIC))
        session_print(session, STDOUT_FILENO, "mode: exact, or the plain compiler\n");
}

static json_t *image_json(Arena *arena, const FileImage *image)
{
    json_t *kernels = json_array();
    vec_each (kernel, &image->kernels)
        json_array_append_new(kernels, json_text(*kernel));
    json_t *object = json_pack("{ss sI so so so so}", "kind", kind_of(image), "size",
                               (json_int_t)image->code.size, "triple", json_text(image->triple),
                               "arch", json_text(image->arch), "kernels", kernels, "properties",
                               property_report_json(arena, image->properties));
    if (image->compressed_size)
        json_object_set_new(object, "compressed_size",
                            json_integer((json_int_t)image->compressed_size));
    if (*image->member)
        json_object_set_new(object, "member", json_text(image->member));
    if (*image->options)
        json_object_set_new(object, "options", json_text(image->options));
    if (image->why_unread)
        json_object_set_new(object, "unread", json_text(image->why_unread));
    return object;
}

static void print_as_json(Session *session, const FileImages *images, LinkMode mode)
{
    json_t *array = json_array();
    vec_each (image, images)
        json_array_append_new(array, image_json(session->arena, image));
    print_json(session, json_pack("{so ss}", "images", array, "mode", mode_names[mode]));
}

static bool extract(Session *session, const FileImages *images, const char *directory, Error *err)
{
    for (size_t i = 0; i < images->count; i++) {
        const FileImage *image = &images->items[i];
        const char *name = text_format(session->arena, "image%zu.%s", i, kind_of(image));
        if (!blob_deliver(session, blob_from_bytes(session, image->code),
                          path_join(session->arena, directory, name), WRITE_CREATE_DIRECTORIES,
                          err))
            return false;
    }
    return true;
}

bool inspect_command(Session *session, Error *err)
{
    static const char *const flags[] = { "--json", NULL };
    Arguments args = { 0 };
    if (!command_parse(session, (Syntax){ flags, "--extract", 1 }, &args, err))
        return false;
    if (!args.operands.count)
        return fail(err, ERR_INPUT, "usage: syclink inspect FILE [--extract DIR]");
    const char *path = args.operands.items[0];
    AUTO_UNMAP Bytes content = { 0 };
    FileImages images = { 0 };
    LinkMode mode;
    if (!device_code_read(session, path, &content, &images, &mode, err))
        return false;
    if (command_has_flag(session, "--json"))
        print_as_json(session, &images, mode);
    else
        print_as_text(session, path, content, &images, mode);
    if (args.value)
        return extract(session, &images, args.value, err);
    return true;
}
