/* A vendor's tool that runs bare is well known: its identity covers its libraries and data, and
 * what else it reads is named from its installation, so that results travel between machines.
 * Behind a wrapper nothing is known, and every path counts as it was spelled. */
#include "daemon/tools/tool_reads.h"

#include "base/files.h"
#include "daemon/tools/wrappers.h"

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

static bool is_wrapped(const Tool *tool, const Observation *seen)
{
    vec_each (program, &seen->programs) {
        FileStamp stamp = file_stamp_at(program->executable);
        if (program->is_script || !is_file_of_tool(tool, &stamp))
            return true;
    }
    return seen->missed_variables;
}

/* Of several programs with the tool's name, each but the last only leads to it. */
static const bool *find_vendors_programs(Arena *arena, const Tool *tool, const Observation *seen,
                                         bool wrapped)
{
    bool *is_vendors = arena_array(arena, bool, seen->programs.count), *last = NULL;
    for (size_t i = 0; i < seen->programs.count; i++) {
        const ObservedProgram *program = &seen->programs.items[i];
        is_vendors[i] = !wrapped;
        if (!program->is_script
            && text_starts_with(path_base(program->path), path_base(tool->path)))
            last = &is_vendors[i];
    }
    if (last)
        *last = true;
    return is_vendors;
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

static bool is_covered_by_identity(Arena *arena, const Tool *tool, const Sight *sight, bool wrapped)
{
    if (text_equal(sight->path, tool->path))
        return true;
    if (wrapped || *sight->path != '/')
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

static bool add_reads(Session *session, const Tool *tool, const Observation *seen,
                      const bool *is_vendors, const Sights *inputs, bool wrapped, Reads *reads,
                      Error *err)
{
    if (wrapped) {
        vec_push(session->arena, reads, (Read){ READ_LOCATION, tool->root.name, "" });
        sightings_add_variables(session, seen, NULL, reads);
        sightings_add_paths(session, seen, inputs, "", NULL, reads);
        bool are_plain;
        return wrappers_add_variables(session, seen, is_vendors, inputs, reads, &are_plain, err);
    }
    sightings_add_variables(session, seen, tool->kind->finder_variables, reads);
    sightings_add_paths(session, seen, inputs, tool->root.name, tool->root.folder, reads);
    add_library_searches(session, tool, inputs, reads);
    return true;
}

bool tool_reads_find(Session *session, const Tool *tool, const Observation *seen, Setup setup,
                     ToolReads *found, Error *err)
{
    Arena *arena = session->arena;
    *found = (ToolReads){ .is_wrapped = is_wrapped(tool, seen) };
    setup.is_vendors = find_vendors_programs(arena, tool, seen, found->is_wrapped);
    Sightings sifted;
    if (!sightings_sift(session, seen, &setup, &sifted, err))
        return false;
    found->obstacle = sifted.obstacle;
    Sights inputs = { 0 };
    vec_each (sight, &sifted.inputs) {
        if (!is_covered_by_identity(arena, tool, sight, found->is_wrapped))
            vec_push(arena, &inputs, *sight);
        if (*sight->path != '/' && sight->look == LOOK_CONTENT)
            found->opens_relative_paths = true;
    }
    Reads reads = { 0 };
    for (size_t i = 0; i < seen->programs.count; i++)
        if (seen->programs.items[i].uses_its_folder && !setup.is_vendors[i])
            vec_push(arena, &reads, (Read){ READ_VARIABLE, "", "PWD" });
    /* Its libraries too, which a client in a container may have others of. */
    if (!view_compare(session, &sifted.inputs, &found->differing, err)
        || !add_reads(session, tool, seen, setup.is_vendors, &inputs, found->is_wrapped, &reads,
                      err))
        return false;
    vec_each (read, &reads)
        if (read->kind == READ_VARIABLE && text_equal(read->name, "PWD"))
            found->names_its_folder = true;
    found->reads = reads_encode(&reads, arena);
    return true;
}
