#include "client/launcher_checks.h"

#include "base/process.h"
#include "base/program_search.h"
#include "base/response_file.h"
#include "client/outer_ccache.h"

#include <stdio.h>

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

bool launcher_check(Client *client)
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
