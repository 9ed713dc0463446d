#include "client/doctor.h"

#include "base/environment.h"
#include "base/process.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/daemon.h"
#include "client/outer_ccache.h"

static void check_depend_mode(Arena *arena, const char *ccache)
{
    Spawn spawn = { SPAWN_DEFAULTS, .argv = strings_of(arena, ccache, "-k", "depend_mode") };
    RunResult result;
    Error ignored;
    if (process_run(spawn, (RunLimits){ .cancel_fd = -1 }, arena, &result, &ignored)
        && text_starts_with(transcript_text(arena, result.transcript, 1), "true"))
        printf(
            "note     ccache's depend mode gives stale SYCL objects, since it misses the headers "
            "that only device code includes\n"
            "         turn it off: ccache -o depend_mode=false, and unset CCACHE_DEPEND\n");
}

/* Tells `syclink doctor` how compiles reach a compiler cache. False if that is a problem. */
static bool launcher_check(Client *client)
{
    Arena *arena = client->arena;
    const Setting *setting = &client->settings.of[SETTING_COMPILER_LAUNCHER];
    Strings launcher = words_split(arena, bytes_of(setting->text));
    const char *program =
        program_find(arena, launcher.count ? launcher.items[0] : "ccache", getenv("PATH"), ".");
    if (launcher.count && !program) {
        printf("PROBLEM  every compile will fail, because there is no program '%s'\n"
               "         install it, or change compiler_launcher in %s\n",
               launcher.items[0], setting->origin);
        return false;
    }
    if (launcher.count)
        printf("ok       compiles go to %s\n", program);
    if (program && program_is_ccache(arena, program))
        check_depend_mode(arena, program);
    return true;
}

static void print_settings(const Client *client)
{
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const Setting *setting = &client->settings.of[id];
        if (id == SETTING_MODE || setting->text != setting_rows[id].default_text)
            printf("setting  %s = %s (%s)\n", setting_rows[id].key,
                   setting_shown(&client->settings, id, client->arena), setting->origin);
    }
    if (client->settings.of[SETTING_MODE].number == MODE_EXACT)
        printf("note     exact mode is for releases\n"
               "         for editing: syclink config mode incremental\n");
}

/* False if one is probably a slip for a setting's. */
static bool check_variables(Arena *arena)
{
    static const char *const no_settings[] = { "SYCLINK_CONFIG", "SYCLINK_INTERCEPT*",
                                               BUILD_VARIABLE, NULL };
    Strings env = environment_of_process(arena), known = strings_of(arena, no_settings[0]);
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        vec_push(arena, &known, setting_variable(arena, id));
    bool is_sound = true;
    vec_each (variable, &env) {
        const char *name = variable_name(arena, *variable);
        bool is_ours = text_starts_with(name, "SYCLINK_");
        if (text_matches_any(name, no_settings) || (is_ours && setting_find(name) != SETTING_COUNT))
            continue;
        const char *meant = text_nearest(arena, name, &known);
        if (meant)
            printf("PROBLEM  %s has no effect\n         did you mean %s?\n", name, meant);
        else if (is_ours)
            printf("note     %s is no setting; `syclink config --help` lists them\n", name);
        is_sound &= !meant;
    }
    return is_sound;
}

int command_doctor(Client *client, const Strings *args)
{
    if (args->count)
        return client_error("'%s' takes no arguments", client->command);
    /* The daemon compares its own settings with these. */
    Strings ours = settings_export(&client->settings, SCOPE_DAEMON, client->arena);
    Request request = request_create(client, "doctor", &ours);
    if (client->settings.of[SETTING_DISABLE].number)
        printf("note     nothing is cached, because %s sets `disable`\n",
               client->settings.of[SETTING_DISABLE].origin);
    print_settings(client);
    bool is_sound = check_variables(client->arena);
    is_sound &= launcher_check(client);
    fflush(stdout);
    Answer answer;
    daemon_ask(client, &request, &answer);
    if (answer.outcome == OUTCOME_DONE)
        return is_sound ? answer.status : 1;
    printf("PROBLEM  there is no daemon, so links run uncached: %s\n"
           "         set SYCLINK_DIR to a directory that you can write, and check SYCLINK_SOCKET\n",
           answer.err.message);
    return 1;
}
