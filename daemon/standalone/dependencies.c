/* --dependency-file: one rule that both make and ninja read.
 *
 * The format has no general quoting, and the two readers disagree about it, so some names cannot be
 * written. Leaving one out would hide its changes from the build. A file that never exists takes
 * its place instead, which makes the link run every time: slow, but never stale. */
#include "daemon/standalone/dependencies.h"

#include <unistd.h>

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
