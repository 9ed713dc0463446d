/* The client opens every file, and each question to it is a round trip. So all the paths that any
 * input might have are identified in one batch, and then each input takes the first that exists. */
#include "daemon/standalone/inputs.h"

#include "base/files.h"
#include "daemon/program/objects.h"
#include "daemon/program/unpack.h"
#include "daemon/request/client_files.h"

#include <errno.h>

static Strings file_names_for(Arena *arena, const InputSpec *spec)
{
    if (spec->kind != INPUT_LIBRARY)
        return strings_of(arena, spec->name);
    if (*spec->name == ':')
        return strings_of(arena, spec->name + 1);
    return strings_of(arena, text_format(arena, "lib%s.a", spec->name),
                      text_format(arena, "lib%s.bc", spec->name));
}

static Strings candidates_for(const Link *link, const InputSpec *spec)
{
    Arena *arena = link->arena;
    Strings names = file_names_for(arena, spec), paths = { 0 };
    if (spec->kind != INPUT_FILE) {
        vec_each (folder, &link->options.library_paths)
            vec_each (name, &names)
                vec_push(arena, &paths, path_join(arena, *folder, *name));
    }
    if (spec->kind != INPUT_LIBRARY || *names.items[0] == '/')
        vec_push(arena, &paths, names.items[0]);
    return paths;
}

static bool is_absent(const ClientFile *file)
{
    return file->error == ENOENT || file->error == ENOTDIR || file->error == EISDIR;
}

static bool pick(const Link *link, const InputSpec *spec, const ClientFile *candidates,
                 size_t count, const ClientFile **found, Error *err)
{
    Strings tried = { 0 };
    for (const ClientFile *file = candidates; file < candidates + count; file++) {
        if (spec->kind == INPUT_FILE || !is_absent(file)) {
            *found = file;
            return client_file_check(file, err);
        }
        vec_push(link->arena, &tried, file->path);
    }
    return fail(err, ERR_INPUT, "cannot find the library %s%s\n  %s%s\n  add its folder with -L",
                spec->kind == INPUT_LIBRARY ? "-l" : "", spec->name,
                count ? "tried " : "no folder to search", strings_join(link->arena, &tried, ", "));
}

static bool is_archive(const ClientFile *file)
{
    return client_file_starts_with(file, ARCHIVE_MAGIC)
        || client_file_starts_with(file, THIN_ARCHIVE_MAGIC);
}

static ModuleUse use_of(const InputSpec *spec, const ClientFile *file)
{
    if (spec->kind == INPUT_DEVICE_LIBRARY)
        return USE_LIBRARY;
    return is_archive(file) && !spec->whole_archive ? USE_MEMBER : USE_WHOLE;
}

static bool add_input(Link *link, const InputSpec *spec, const ClientFile *file, Error *err)
{
    vec_push(link->arena, &link->files_read, file->path);
    if (!file->blob->id.size)
        return fail(err, ERR_INPUT, "%s: the file is empty", file->path);
    if (!client_file_starts_with(file, THIN_ARCHIVE_MAGIC)) {
        Input input = { file, file->path, use_of(spec, file), unpack_applies(file),
                        is_archive(file) };
        vec_push(link->arena, &link->inputs, input);
        return true;
    }
    ClientFile *members;
    size_t count;
    if (!unpack_thin_archive(link->session, file, &members, &count, err))
        return false;
    for (const ClientFile *member = members; member < members + count; member++) {
        vec_push(link->arena, &link->files_read, member->path);
        const char *name = member_label(link->arena, file->path, member->path);
        /* A member may be anything, even no code at all, and unpacking tells which. */
        bool needs_unpacking = unpack_applies(member) || !text_ends_with(member->path, ".ll");
        Input input = { member, name, use_of(spec, file), needs_unpacking, .is_archived = true };
        vec_push(link->arena, &link->inputs, input);
    }
    return true;
}

static bool add_default_libraries(Link *link, Error *err)
{
    const Strings *paths = &link->archs.items[0].default_libraries;
    ClientFile *files;
    if (!client_files_identify(link->session, paths, &files, err))
        return false;
    for (size_t i = 0; i < paths->count; i++)
        if (files[i].blob
            && !add_input(link, &(InputSpec){ .kind = INPUT_DEVICE_LIBRARY }, &files[i], err))
            return false;
    return true;
}

bool link_find_inputs(Link *link, Error *err)
{
    Strings paths = { 0 };
    VEC(size_t) counts = { 0 };
    bool has_input = false;
    vec_each (spec, &link->options.inputs) {
        Strings candidates = candidates_for(link, spec);
        strings_append(link->arena, &paths, &candidates);
        vec_push(link->arena, &counts, candidates.count);
        has_input |= spec->kind != INPUT_DEVICE_LIBRARY;
    }
    if (!has_input)
        return fail(err, ERR_INPUT, "no input files; see syclink link --help");
    ClientFile *candidates;
    if (!client_files_identify(link->session, &paths, &candidates, err))
        return false;
    for (size_t i = 0; i < counts.count; i++) {
        const InputSpec *spec = &link->options.inputs.items[i];
        const ClientFile *file;
        if (!pick(link, spec, candidates, counts.items[i], &file, err)
            || !add_input(link, spec, file, err))
            return false;
        candidates += counts.items[i];
    }
    return add_default_libraries(link, err);
}
