#include "daemon/plan/probe.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/response_file.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/request/client_jobs.h"

bool probe_check_flags(const Strings *words, Error *err)
{
    const char *found = dpcpp_find_side_effect(words);
    return !found
        || pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES,
                        "%s makes the driver print or keep more", found);
}

static void add_words(Arena *arena, const char *text, Strings *words)
{
    Strings more = words_split(arena, bytes_of(text));
    strings_append(arena, words, &more);
}

/* Flags also come from config files and from variables. */
static bool check_hidden_flags(const ClientSide *client, const Probe *probe,
                               const ObservedProgram *driver, Error *err)
{
    Arena *arena = client->arena;
    Strings words = { 0 }, texts = { 0 };
    for (size_t i = 0; i < probe->seen.n_programs; i++)
        vec_each (arg, &protobuf_strings(probe->seen.programs[i], args))
            if (probe->is_vendors[i] && !text_equal(*arg, "-###"))
                vec_push(arena, &words, *arg);
    /* The driver also looks into sources, each of which is the last word of a pass. */
    Strings sources = { 0 };
    vec_each (command, &probe->answer.list.commands)
        if (strings_contain(command, "-cc1"))
            strings_add_once(arena, &sources, command->items[command->count - 1]);
    FileAccesses of_driver = { 0 };
    vec_each (access, &probe->filtered.inputs)
        if (probe->is_vendors[access->program] && !text_ends_with(access->path, ".o")
            && !strings_contain(&sources, access->path))
            vec_push(arena, &of_driver, *access);
    if (!snapshot_read_texts(client->session, &of_driver, &texts, err))
        return false;
    vec_each (text, &texts)
        add_words(arena, *text, &words);
    vec_each (name, &protobuf_strings(&probe->seen, variables)) {
        const char *value = strings_lookup(&protobuf_strings(driver, env), *name);
        if (value && dpcpp_variable_has_side_effect(*name))
            return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "%s", *name);
        if (value)
            add_words(arena, value, &words);
    }
    return probe_check_flags(&words, err);
}

/* The client intercepts the driver beneath a wrapper. One that it has taken for the driver is
 * passed through, since it may act otherwise when it is not given -###. */
static bool pass_wrapper_through(const ClientSide *client, Error *err)
{
    return pass_through(err, COUNTER_PASSTHROUGH_WRAPPER, "%s is a wrapper", client->compiler);
}

/* icpx and its clang ask gcc for its version. It may be x86_64-linux-gnu-gcc-12, behind ccache. */
static bool is_gcc(const char *path)
{
    const char *name = path_base(path);
    return text_ends_with(name, "gcc") || strstr(name, "gcc-") || text_equal(name, "ccache");
}

static bool examine_observed(const ClientSide *client, Probe *probe, const char *installed_dir,
                             Error *err)
{
    Arena *arena = client->arena;
    const Observation *seen = &probe->seen;
    const ObservedProgram *driver = NULL;
    bool *vendors = arena_array(arena, bool, seen->n_programs);
    for (size_t i = 0; i < seen->n_programs; i++) {
        const ObservedProgram *program = seen->programs[i];
        vendors[i] = dpcpp_is_own_program(arena, program->executable, installed_dir);
        if (!vendors[i] && !driver && (i == 0 || !is_gcc(program->path)))
            return pass_wrapper_through(client, err);
        if (!vendors[i] && !is_gcc(program->executable))
            probe->ran_unknown_program = true;
        if (dpcpp_is_driver(arena, program->executable, installed_dir))
            driver = program;
    }
    if (!driver)
        return pass_wrapper_through(client, err);
    probe->is_vendors = vendors;
    probe->answer.env_changes = environment_changes(
        arena, &protobuf_strings(seen->programs[0], env), &protobuf_strings(driver, env));
    Setup setup = { .temporary = client->temp_directory,
                    .own_prefixes =
                        strings_of(arena, text_format(arena, "%s/", client->temp_directory)) };
    return accesses_filter(client->session, seen, &setup, &probe->filtered, err)
        && check_hidden_flags(client, probe, driver, err);
}

static bool examine_unobserved(const ClientSide *client, const char *installed_dir, Error *err)
{
    const char *real = path_real(client->arena, client->compiler);
    vec_each (variable, &client->session->env)
        if (dpcpp_variable_has_side_effect(*variable))
            return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "%s",
                                variable_name(client->arena, *variable));
    if (!real || !dpcpp_is_own_program(client->arena, real, installed_dir))
        return pass_wrapper_through(client, err);
    return true;
}

static bool check_observation(const ClientSide *client, const Observation *seen, Error *err)
{
    if (*seen->failed_write)
        return fail(err, ERR_SYSTEM, "the driver could not write in %s: %s", client->temp_directory,
                    seen->failed_write);
    if (*seen->denied_path)
        return pass_through(err, COUNTER_PASSTHROUGH_WRAPPER, "%s writes %s", client->compiler,
                            seen->denied_path);
    if (*seen->untraceable)
        return pass_through(err, COUNTER_PASSTHROUGH_WRAPPER, "%s %s", client->compiler,
                            seen->untraceable);
    return true;
}

/* A word that the command lacks may be a part of a variable's value, which must not be stored. */
static bool quotes_only_the_command(const ClientSide *client, const char *line)
{
    const char *command = strings_join(client->arena, &client->args, " ");
    Strings parts = text_split(client->arena, line, "'");
    for (size_t quoted = 1; quoted < parts.count; quoted += 2)
        if (!strstr(command, parts.items[quoted]))
            return false;
    return true;
}

/* As a line to add to a message, or "". */
static const char *first_error(const ClientSide *client, Bytes printed)
{
    Strings lines = text_split(client->arena, printed.data, "\n");
    vec_each (line, &lines)
        if (strstr(*line, "error: ") && quotes_only_the_command(client, *line))
            return text_format(client->arena, "\n  %s", *line);
    return "";
}

bool probe_driver(const ClientSide *client, Probe *probe, Error *err)
{
    Arena *arena = client->arena;
    Strings flag = strings_of(arena, "-###");
    ClientRun run;
    if (!client_probe(client->session, &flag, &run, err))
        return false;
    *probe = (Probe){ .is_observed = run.is_observed, .seen = run.seen };
    if (run.is_observed && !check_observation(client, &run.seen, err))
        return false;
    if (run.result.wait_status != 0
        || !job_list_parse(run.result.transcript, client->temp_directory, arena,
                           &probe->answer.list)
        || strstr(probe->answer.list.warnings, "error: "))
        return pass_through(err, COUNTER_PASSTHROUGH_DRIVER_ERROR, "the driver gave no job list%s",
                            first_error(client, run.result.transcript));
    const char *real = path_real(arena, probe->answer.list.installed_dir);
    const char *installed_dir = real ? real : probe->answer.list.installed_dir;
    if (run.is_observed)
        return examine_observed(client, probe, installed_dir, err);
    return examine_unobserved(client, installed_dir, err);
}
