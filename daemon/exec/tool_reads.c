/* A tool's identity covers its libraries and data. What else it reads is named from its
 * installation, so that results travel between machines. */
#include "daemon/exec/tool_reads.h"

#include "base/environment.h"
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

/* The programs of its own directory that a tool such as clang or the bundler starts. */
static bool is_vendors_helper(const Tool *tool, const char *executable)
{
    static const char *const names[] = { "append-file",
                                         "clang",
                                         "clang-1*",
                                         "clang-2*",
                                         "clang-offload-*",
                                         "file-table-tform",
                                         "llc",
                                         "lld",
                                         "llvm-foreach",
                                         "llvm-link",
                                         "llvm-objcopy",
                                         "llvm-spirv",
                                         "sycl-post-link",
                                         "spirv-to-ir-wrapper",
                                         NULL };
    LOCAL_ARENA(arena);
    const char *real = path_real(arena, tool->path);
    return real && text_matches_any(path_base(executable), names)
        && text_equal(path_directory(arena, executable), path_directory(arena, real));
}

static bool shows_wrapper(const Tool *tool, const Observation *seen)
{
    for (size_t i = 0; i < seen->n_programs; i++) {
        const ObservedProgram *program = seen->programs[i];
        FileStamp stamp = file_stamp_at(program->executable);
        bool is_vendors =
            is_file_of_tool(tool, &stamp) || is_vendors_helper(tool, program->executable);
        if (program->is_script || !is_vendors)
            return true;
    }
    return *seen->started;
}

/* A tool resolves its own path through the directories above its installation. */
static bool leads_to_installation(const Tool *tool, const FileAccess *access)
{
    const char *rest = text_after(tool->root.directory, access->path);
    return access->look != LOOK_NAMES && rest && (!*rest || *rest == '/');
}

/* The identity is worked out again when a directory of LD_LIBRARY_PATH changes. */
static bool is_search_for_own_library(Arena *arena, const Tool *tool, const char *path)
{
    Strings directories = path_list(arena, strings_lookup(&tool->finders, "LD_LIBRARY_PATH"), "/");
    return path_is_shared_library(path) && has_file_named(tool, path_base(path))
        && strings_contain(&directories, path_directory(arena, path));
}

static bool is_covered_by_identity(Arena *arena, const Tool *tool, const FileAccess *access)
{
    if (text_equal(access->path, tool->path))
        return true;
    if (*access->path != '/')
        return false;
    if (!access->metadata.mode)
        return is_search_for_own_library(arena, tool, access->path);
    return is_file_of_tool(tool, &access->metadata.stamp) || leads_to_installation(tool, access);
}

/* Another LD_LIBRARY_PATH could lead to another library of a name that the identity lacks. */
static void add_library_searches(Session *session, const Tool *tool, const FileAccesses *inputs,
                                 Reads *reads)
{
    Arena *arena = session->arena;
    Map answers = { .arena = arena };
    Strings names = { 0 };
    vec_each (access, inputs) {
        const char *name = path_base(access->path);
        if (access->look != LOOK_CONTENT || !path_is_shared_library(name)
            || has_file_named(tool, name))
            continue;
        strings_add_once(arena, &names, name);
        /* The search ends at the one that is found. Its other places are reads of their own. */
        map_put(&answers, name, (void *)access->path);
    }
    const char *prefix = text_format(arena, "%s/", tool->root.directory);
    vec_each (name, &names) {
        const char *path = map_get(&answers, *name), *inside = text_after(path, prefix);
        vec_push(arena, reads,
                 (Read){ READ_LIBRARY, inside ? tool->root.name : "", inside ? inside : path });
    }
}

/* The directories of LD_LIBRARY_PATH in which the loader has searched in vain. */
static Strings fruitless_directories(Arena *arena, const Tool *tool, const FileAccesses *accesses)
{
    Strings listed = path_list(arena, strings_lookup(&tool->finders, "LD_LIBRARY_PATH"), "/");
    Strings fruitless = { 0 };
    vec_each (directory, &listed) {
        bool has_any = false;
        vec_each (access, accesses)
            has_any |= access->metadata.mode && !S_ISDIR(access->metadata.mode)
                    && path_below(access->path, *directory);
        if (!has_any)
            vec_push(arena, &fruitless, *directory);
    }
    return fruitless;
}

/* The loader asks whether such a directory exists. Newer releases of glibc put a slash after it. */
static bool is_probe_of(const Strings *directories, const FileAccess *access)
{
    vec_each (directory, directories) {
        const char *rest = text_after(access->path, *directory);
        if (rest && !rest[strspn(rest, "/")])
            return access->look != LOOK_NAMES;
    }
    return false;
}

/* No value is stored, so a path that a variable gave starts with that variable's name instead. A
 * variable that the tool asked for is a read itself, so the path stays the same for every user of
 * the result. */
static void name_variable_in(Session *session, const Strings *asked, const Strings *fruitless,
                             Read *read)
{
    vec_each (directory, fruitless)
        if ((read->kind == READ_PRESENCE || read->kind == READ_SIZE)
            && path_below(read->name, *directory)) {
            *read = (Read){ READ_CONTENT, "$LD_LIBRARY_PATH", read->name + strlen(*directory) };
            return;
        }
    vec_each (variable, asked) {
        const char *name = variable_name(session->arena, *variable);
        const char *value = *variable + strlen(name) + 1, *rest = text_after(read->name, value);
        if (rest && *value == '/' && !strchr(value, ':')) {
            *read = (Read){ read->kind, text_format(session->arena, "$%s", name), rest };
            return;
        }
    }
}

bool tool_reads_find(Session *session, const Tool *tool, const Observation *seen,
                     const Setup *setup, ToolReads *found, Error *err)
{
    Arena *arena = session->arena;
    *found = (ToolReads){ .shows_wrapper = shows_wrapper(tool, seen) };
    found->is_bare = !seen->missed_variables && !found->shows_wrapper;
    FilteredAccesses filtered;
    if (!accesses_filter(session, seen, setup, &filtered, err))
        return false;
    found->accesses = filtered.inputs;
    found->obstacle = filtered.obstacle;
    /* Its libraries too, which a client in a container may have others of. */
    if (!snapshot_compare(session, &filtered.inputs, &found->differing, err))
        return false;
    Strings fruitless = fruitless_directories(arena, tool, &filtered.inputs);
    FileAccesses inputs = { 0 };
    vec_each (access, &filtered.inputs) {
        if (!is_probe_of(&fruitless, access) && !is_covered_by_identity(arena, tool, access))
            vec_push(arena, &inputs, *access);
        if (*access->path != '/' && access->look == LOOK_CONTENT)
            found->opens_relative_paths = true;
    }
    Reads reads = { 0 };
    accesses_add_variables(session, seen, tool->kind->finder_variables, &reads);
    /* The key holds these too. As reads, they keep the loader's messages and paths private. */
    vec_each (variable, &tool->loader_variables)
        vec_push(arena, &reads, (Read){ READ_VARIABLE, "", variable_name(arena, *variable) });
    /* A static program may have asked for any variable. */
    if (seen->missed_variables)
        vec_push(arena, &reads, (Read){ READ_VARIABLE_FAMILY, "", "" });
    Strings asked = snapshot_variables(session, &reads);
    accesses_add_paths(session, &inputs, tool->root.name, tool->root.directory, &reads);
    add_library_searches(session, tool, &inputs, &reads);
    vec_each (read, &reads) {
        if (!*read->root)
            name_variable_in(session, &asked, &fruitless, read);
        if (read->kind != READ_VARIABLE && read->kind != READ_VARIABLE_FAMILY)
            read->name = snapshot_hide_preloads(session, read->name);
    }
    found->reads = reads_encode(&reads, arena);
    return true;
}
