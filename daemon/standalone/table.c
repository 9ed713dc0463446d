/* The link's result is only the files. The table names them by path, and no path is in the key, so
 * it is written afresh each time. */
#include "daemon/standalone/table.h"

#include "base/files.h"
#include "daemon/standalone/images.h"

enum { COLUMNS = 3 };

void link_pack_table(Link *link)
{
    Session *session = link->session;
    Blobs *outputs = &link->whole->outputs;
    vec_each (image, &link->images) {
        const char *names = strings_join(link->arena, &image->kernels, "\n");
        if (*names)
            names = text_format(link->arena, "%s\n", names);
        vec_push(link->arena, outputs, link_binary(link, image, 0));
        vec_push(link->arena, outputs, blob_from_bytes(session, bytes_of(link_properties(image))));
        vec_push(link->arena, outputs, blob_from_bytes(session, bytes_of(names)));
    }
    const Target *target = link->target;
    bool is_compiled = link->archs.items[0].job.tool != NULL;
    link->whole->facts = bytes_of(is_compiled ? target->binary_extension : target->code_extension);
}

bool link_deliver_table(Link *link, Error *err)
{
    Arena *arena = link->arena;
    const char *output = link->options.output;
    if (strpbrk(output, "|\n"))
        return fail(err, ERR_INPUT,
                    "%s: a table cannot name files with '|' or a line break in their path", output);
    /* Any other extension stays, so that app.x and app.y cannot collide. */
    const char *stem = output;
    if (text_ends_with(output, ".table"))
        stem = path_without_extension(arena, output);
    const char *const extensions[COLUMNS] = { link->whole->facts.data, ".prop", ".sym" };
    Buffer table = { .arena = arena };
    buffer_add_text(&table, "[Code|Properties|Symbols]\n");
    for (size_t i = 0; i < link->whole->outputs.count; i++) {
        const char *path =
            text_format(arena, "%s_%zu%s", stem, i / COLUMNS, extensions[i % COLUMNS]);
        buffer_printf(&table, "%s%c", path, i % COLUMNS == COLUMNS - 1 ? '\n' : '|');
        if (!blob_deliver(link->session, link->whole->outputs.items[i], path, 0, err))
            return false;
    }
    return blob_deliver(link->session, blob_from_bytes(link->session, buffer_bytes(&table)), output,
                        0, err);
}
