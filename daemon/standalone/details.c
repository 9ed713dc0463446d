#include "daemon/standalone/details.h"

#include "base/files.h"
#include "daemon/action/execute.h"
#include "daemon/link/images.h"

#include <unistd.h>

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

/* --dependency-file: one rule that both make and ninja read.
 *
 * The format has no general quoting, and the two readers disagree about it, so some names cannot be
 * written. Leaving one out would hide its changes from the build. A file that never exists takes
 * its place instead, which makes the link run every time: slow, but never stale. */

#define NEVER_EXISTS "syclink-input-with-an-unwritable-name"

static bool is_writable(const char *path)
{
    for (const char *at = path; *at; at++) {
        if ((unsigned char)*at < ' ' || strchr(";|\x7f", *at))
            return false;
        /* Here the readers disagree on whether a backslash escapes. strchr finds the end too. */
        if (*at == '\\' && strchr("#:$", at[1]))
            return false;
    }
    /* make takes these for a home directory and an archive's member. */
    if (*path == '~' || (strchr(path, '(') && text_ends_with(path, ")")))
        return false;
    /* At the end, an escape does not work: for a space in make, for a colon in ninja. */
    return !text_ends_with(path, " ") && !text_ends_with(path, ":");
}

static void add_path(Buffer *text, const char *path)
{
    for (const char *at = path; *at; at++) {
        /* Backslashes are literal, except in a run that ends in a space. */
        bool escapes = *at == '\\' && at[strspn(at, "\\")] == ' ';
        if (escapes || strchr(" #:", *at))
            buffer_add_char(text, '\\');
        else if (*at == '$')
            buffer_add_char(text, '$');
        buffer_add_char(text, *at);
    }
}

static void warn(Link *link, const char *path, const char *trouble)
{
    session_print(link->session, STDERR_FILENO, "syclink: warning: %s: '%s' %s; rename it\n",
                  link->options.dependency_file, path, trouble);
}

/* Such a name is written all the same, for the reader that can take it. */
static void warn_of_misreading(Link *link, const char *path, const char *misread_by_make)
{
    if (strpbrk(path, "\"&'*<>?^`"))
        warn(link, path, "is a name that ninja may misread, and then link every time");
    if (strpbrk(path, misread_by_make))
        warn(link, path, "is a name that make misreads, so it may miss a change");
}

/* make takes a target with '%' for a pattern, and a line whose first word has '=' for an
 * assignment. ninja knows no escape for either. */
#define MISREAD_IN_TARGET "%="
#define MISREAD_IN_FIRST_INPUT "="

bool link_write_dependencies(Link *link, Error *err)
{
    const LinkOptions *options = &link->options;
    if (!options->dependency_file)
        return true;
    if (!is_writable(options->output))
        return fail(err, ERR_INPUT, "%s: a dependency file cannot hold the name '%s'; rename it",
                    options->dependency_file, options->output);
    warn_of_misreading(link, options->output, MISREAD_IN_TARGET);
    Buffer rule = { .arena = link->arena }, empty_rules = { .arena = link->arena };
    add_path(&rule, options->output);
    buffer_add_char(&rule, ':');
    for (size_t i = 0; i < link->files_read.count; i++) {
        const char *path = link->files_read.items[i];
        if (!is_writable(path)) {
            warn(link, path, "is a name that the file cannot hold, so the link will always run");
            path = NEVER_EXISTS;
        }
        warn_of_misreading(link, path, i == 0 ? MISREAD_IN_FIRST_INPUT : "");
        buffer_add_text(&rule, " \\\n  ");
        add_path(&rule, path);
        /* An empty rule for each, so that make survives a library that has moved. */
        if (!strpbrk(path, MISREAD_IN_TARGET)) {
            add_path(&empty_rules, path);
            buffer_add_text(&empty_rules, ":\n");
        }
    }
    buffer_printf(&rule, "\n%s", buffer_text(&empty_rules));
    return blob_deliver(link->session, blob_from_bytes(link->session, buffer_bytes(&rule)),
                        options->dependency_file, 0, err);
}
