#include "daemon/plan/libspirv.h"

#include "daemon/request/client_files.h"

/* In the driver's order, and relative to its own folder. */
static const char *const places[] = { "/../lib/clc/", "/../share/clc/", "/../../lib/clc/",
                                      "/../../share/clc/" };

/* The path may follow an option's name. `place` is where it leaves the driver's folder. */
static bool search(Session *session, const char **arg, const char *place, Error *err)
{
    Arena *arena = session->arena;
    const char *start = **arg == '-' ? strchr(*arg, '/') : *arg;
    const char *name = place + strlen(places[0]);
    Strings paths = { 0 };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        vec_push(arena, &paths,
                 text_format(arena, "%.*s%s%s", (int)(place - start), start, places[i], name));
    ClientFile *files;
    if (!client_files_identify(session, &paths, &files, err))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (files[i].blob) {
            *arg = text_format(arena, "%.*s%s", (int)(start - *arg), *arg, paths.items[i]);
            return true;
        }
    return decline(err, COUNTER_PASS_DRIVER_ERROR, "cannot find %s", name);
}

bool libspirv_find(Session *session, Jobs *jobs, Error *err)
{
    vec_each (job, jobs)
        vec_each (arg, &job->args) {
            const char *place = strstr(*arg, places[0]);
            if (place && strstr(place, "libspirv") && !search(session, arg, place, err))
                return false;
        }
    return true;
}
