/* The host code is in what the bundler is given, in what the link's own compiles write, and in
 * the other files that the linker is given by their paths. That includes all that was compiled
 * with -fsycl, and so each file that can name one of the link's kernels by its type. A shared
 * library can only find them by asking the runtime. */
#include "daemon/frontend/host_code.h"

#include "base/files.h"
#include "daemon/program/kernel_bundles.h"

static bool is_input(const char *previous, const char *arg)
{
    static const char *const take_value[] = { "-o",
                                              "-l",
                                              "-L",
                                              "-m",
                                              "-z",
                                              "-u",
                                              "-h",
                                              "-T",
                                              "-Map",
                                              "-rpath",
                                              "-rpath-link",
                                              "-soname",
                                              "--version-script",
                                              NULL };
    return *arg != '-' && !strchr(arg, *TEMP_OPEN) && !text_matches_any(previous, take_value);
}

/* These two return why some of the host code cannot be found, or NULL. */
static const char *add_linker_inputs(Arena *arena, const Job *linker, Strings *paths)
{
    if (linker->row->role != JOB_HOST_LINK)
        return "the host code is linked later";
    const char *previous = "";
    vec_each (arg, &linker->args) {
        if (is_input(previous, *arg) && !path_is_shared_library(*arg)) {
            if (**arg == '@')
                return text_format(arena, "the linker reads more inputs from %s", *arg + 1);
            vec_push(arena, paths, *arg);
        }
        previous = *arg;
    }
    return NULL;
}

static const char *add_compiled_objects(const ClientSide *client, const Job *linker, Strings *paths)
{
    JobRange all = graph_from(client->graph, client->graph->jobs.items);
    each_job (job, all) {
        if (job->row->role != JOB_IN_CLIENT)
            continue;
        vec_each (name, &job->outputs) {
            if (!text_ends_with(*name, ".o") && !strings_contain(&linker->inputs, *name))
                continue;
            if (!map_get(&client->in_client, *name))
                return "some host code is compiled later";
            vec_push(client->arena, paths, path_join(client->arena, client->temp_directory, *name));
        }
    }
    return NULL;
}

/* The values of a flag such as -L, each of which is joined to it or follows it. */
static Strings flag_values(Arena *arena, const Strings *args, const char *flag)
{
    Strings values = { 0 };
    for (size_t i = 0; i < args->count; i++) {
        const char *joined = text_after(args->items[i], flag);
        if (joined && (*joined || i + 1 < args->count))
            strings_add_once(arena, &values, *joined ? joined : args->items[i + 1]);
    }
    return values;
}

/* Every place where the linker may find one. */
static Strings possible_shared_libraries(Arena *arena, const Strings *args)
{
    Strings paths = { 0 }, directories = flag_values(arena, args, "-L"),
            names = flag_values(arena, args, "-l");
    for (size_t i = 0; i < args->count; i++)
        if (is_input(i ? args->items[i - 1] : "", args->items[i])
            && path_is_shared_library(args->items[i]))
            strings_add_once(arena, &paths, args->items[i]);
    vec_each (name, &names) {
        const char *file = **name == ':' ? *name + 1 : text_format(arena, "lib%s.so", *name);
        vec_each (directory, &directories)
            vec_push(arena, &paths, path_join(arena, *directory, file));
    }
    return paths;
}

typedef struct {
    Strings paths;
    const char *found;
} LibrarySearch;

static bool examine_library(void *context, size_t index, int fd, int error, Error *err)
{
    (void)err;
    LibrarySearch *search = context;
    if (!error && !search->found && library_may_list_kernels(fd))
        search->found = search->paths.items[index];
    return true;
}

static bool examine_shared_libraries(const ClientSide *client, const Job *linker, const char **why,
                                     Error *err)
{
    LibrarySearch search = { possible_shared_libraries(client->arena, &linker->args), NULL };
    if (!client_files_visit(client->session, &search.paths, examine_library, &search, err))
        return false;
    if (search.found)
        *why = text_format(client->arena, "%s may use kernel bundles", search.found);
    return true;
}

bool host_code_may_see_images(ClientSide *client, const Job *linker, const Strings *code_files,
                              const char **why, Error *err)
{
    Strings paths = { 0 };
    strings_append(client->arena, &paths, code_files);
    *why = add_linker_inputs(client->arena, linker, &paths);
    if (!*why)
        *why = add_compiled_objects(client, linker, &paths);
    if (*why)
        return true;
    if (!bundles_load(client->bundles, &paths, err))
        return false;
    vec_each (path, &paths) {
        if (!bundles_get(client->bundles, *path)->uses_kernel_bundles)
            continue;
        bool is_compiled = text_starts_with(*path, client->temp_directory);
        *why = text_format(client->arena, "%s may use kernel bundles",
                           is_compiled ? "a source file" : *path);
        return true;
    }
    return examine_shared_libraries(client, linker, why, err);
}
