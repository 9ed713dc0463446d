/* A tool's identity covers its libraries and data. What else it reads is named from its
 * installation, so that results travel between machines. */
#include "daemon/exec/tool_reads.h"

#include "base/files.h"

static bool is_file_of_tool(const Tool *tool, const FileStamp *stamp)
{
    vec_each (file, &tool->files)
        if (file->stamp.inode == stamp->inode && file->stamp.device == stamp->device)
            return true;
    return false;
}

static bool has_file_named(const Tool *tool, const char *name)
{
    vec_each (file, &tool->files)
        if (text_equal(path_base(file->path), name))
            return true;
    return false;
}

bool tool_reads_show_wrapper(const Tool *tool, const Observation *seen)
{
    vec_each (program, &seen->programs) {
        FileStamp stamp = file_stamp_at(program->executable);
        if (program->is_script || !is_file_of_tool(tool, &stamp))
            return true;
    }
    return *seen->started;
}

static bool is_library(const char *path)
{
    return text_ends_with(path, ".so") || strstr(path_base(path), ".so.");
}

/* A tool resolves its own path through the folders above its installation. */
static bool leads_to_installation(const Tool *tool, const Sight *sight)
{
    const char *rest = text_after(tool->root.folder, sight->path);
    return sight->look != LOOK_NAMES && rest && (!*rest || *rest == '/');
}

/* The identity is worked out again when a folder of LD_LIBRARY_PATH changes. */
static bool is_search_for_own_library(Arena *arena, const Tool *tool, const char *path)
{
    Strings folders = path_list(arena, strings_lookup(&tool->finders, "LD_LIBRARY_PATH"), "/");
    return is_library(path) && has_file_named(tool, path_base(path))
        && strings_contain(&folders, path_directory(arena, path));
}

static bool is_covered_by_identity(Arena *arena, const Tool *tool, const Sight *sight)
{
    if (text_equal(sight->path, tool->path))
        return true;
    if (*sight->path != '/')
        return false;
    if (!sight->facts.mode)
        return is_search_for_own_library(arena, tool, sight->path);
    return is_file_of_tool(tool, &sight->facts.stamp) || leads_to_installation(tool, sight);
}

/* Another LD_LIBRARY_PATH could lead to another library of a name that the identity lacks. */
static void add_library_searches(Session *session, const Tool *tool, const Sights *inputs,
                                 Reads *reads)
{
    Arena *arena = session->arena;
    Map answers = { .arena = arena };
    Strings names = { 0 };
    vec_each (sight, inputs) {
        const char *name = path_base(sight->path);
        if (sight->look != LOOK_CONTENT || !is_library(name) || has_file_named(tool, name))
            continue;
        strings_add_once(arena, &names, name);
        /* The search ends at the one that is found. Its other places are reads of their own. */
        map_put(&answers, name, (void *)sight->path);
    }
    const char *prefix = text_format(arena, "%s/", tool->root.folder);
    vec_each (name, &names) {
        const char *path = map_get(&answers, *name), *inside = text_after(path, prefix);
        vec_push(arena, reads,
                 (Read){ READ_LIBRARY, inside ? tool->root.name : "", inside ? inside : path });
    }
}

bool tool_reads_find(Session *session, const Tool *tool, const Observation *seen,
                     const Setup *setup, ToolReads *found, Error *err)
{
    Arena *arena = session->arena;
    *found =
        (ToolReads){ .is_bare = !seen->missed_variables && !tool_reads_show_wrapper(tool, seen) };
    Sightings sifted;
    if (!sightings_sift(session, seen, setup, &sifted, err))
        return false;
    found->obstacle = sifted.obstacle;
    /* Its libraries too, which a client in a container may have others of. */
    if (!view_compare(session, &sifted.inputs, &found->differing, err))
        return false;
    Sights inputs = { 0 };
    vec_each (sight, &sifted.inputs) {
        if (!is_covered_by_identity(arena, tool, sight))
            vec_push(arena, &inputs, *sight);
        if (*sight->path != '/' && sight->look == LOOK_CONTENT)
            found->opens_relative_paths = true;
    }
    Reads reads = { 0 };
    sightings_add_variables(session, seen, tool->kind->finder_variables, &reads);
    /* A static program may have asked for any variable. */
    if (seen->missed_variables)
        vec_push(arena, &reads, (Read){ READ_VARIABLE_FAMILY, "", "" });
    sightings_add_paths(session, &inputs, tool->root.name, tool->root.folder, &reads);
    add_library_searches(session, tool, &inputs, &reads);
    found->reads = reads_encode(&reads, arena);
    return true;
}
