#include "daemon/standalone/details.h"

#include "base/files.h"
#include "daemon/action/execute.h"
#include "daemon/link/images.h"

#include <unistd.h>

bool link_wants_details(const LinkOptions *options)
{
    return options->save_temps || options->dump_directory || options->print_linked_module;
}

static const char *fate_of(const Action *action)
{
    if (!action)
        return "";
    return action->reused ? " (reused)" : " (built)";
}

static void print_image_steps(Link *link, const Partition *image, size_t number)
{
    Strings names = { 0 };
    vec_each (module, &image->closure.modules)
        vec_push(link->arena, &names, (*module)->name);
    session_print(link->session, STDERR_FILENO, "syclink: image %zu%s: %s, from %s\n", number,
                  fate_of(image->lowered), image->label, strings_join(link->arena, &names, " "));
    for (size_t i = 0; i < link->device.archs.count; i++) {
        const ToolJob *job = &link->device.archs.items[i].job;
        if (job->tool)
            session_print(link->session, STDERR_FILENO, "syclink: image %zu%s: %s %s\n", number,
                          fate_of(i < image->aot.count ? image->aot.items[i] : NULL),
                          job->tool->path, strings_join(link->arena, &job->args, " "));
    }
}

void link_print_steps(Link *link)
{
    session_print(link->session, STDERR_FILENO, "syclink: inputs: %s\n",
                  strings_join(link->arena, &link->files_read, " "));
    for (size_t i = 0; i < link->device.partitions.count; i++)
        print_image_steps(link, link->device.partitions.items[i], i);
    session_print(link->session, STDERR_FILENO, "syclink: output%s: %s\n", fate_of(link->whole),
                  link->options.output);
}

bool link_print_module(Link *link, Error *err)
{
    if (!link->options.print_linked_module)
        return true;
    Strings undefined = { 0 };
    Closure everything =
        program_closure(&link->device.program, link->arena, link->device.program.roots, &undefined);
    Action *action = images_action(link->session, &link->device, &everything, "the whole program",
                                   PRODUCT_LINKED_TEXT);
    Bytes text;
    if (!action_perform(link->session, action, err)
        || !blob_read(link->session, action->outputs.items[0], link->arena, &text, err))
        return false;
    session_print(link->session, STDOUT_FILENO, "%s", text.data);
    return true;
}

static bool write_image_files(Link *link, const Partition *image, size_t number, Error *err)
{
    Arena *arena = link->arena;
    const LinkOptions *options = &link->options;
    /* The whole name of the output stays, so that app.x and app.y cannot collide. */
    const char *stem = text_format(arena, "%s_%zu", options->output, number);
    const char *code_path = text_format(arena, "%s%s", stem, link->target->code_extension);
    Blob *code = image->emits.items[0]->outputs.items[0];
    if (options->dump_directory && !link->target->emits_for_each_arch) {
        const char *dump_path = path_join(arena, options->dump_directory, path_base(code_path));
        if (!blob_deliver(link->session, code, dump_path, WRITE_CREATE_DIRECTORIES, err))
            return false;
    }
    if (!options->save_temps)
        return true;
    Action *bitcode =
        images_action(link->session, &link->device, &image->closure, image->label, PRODUCT_BITCODE);
    return action_perform(link->session, bitcode, err)
        && blob_deliver(link->session, bitcode->outputs.items[0], text_format(arena, "%s.bc", stem),
                        0, err)
        && blob_deliver(link->session, code, code_path, 0, err);
}

bool link_write_details(Link *link, Error *err)
{
    for (size_t i = 0; i < link->device.partitions.count; i++)
        if (!write_image_files(link, link->device.partitions.items[i], i, err))
            return false;
    return link_print_module(link, err);
}
