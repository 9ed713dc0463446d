#include "client/jobs.h"

#include "base/files.h"
#include "base/process.h"
#include "client/cleanup.h"

#include <fcntl.h>
#include <unistd.h>

bool jobs_make_folder(Client *client, int socket, const char **folder, Error *err)
{
    const char *chosen = getenv("TMPDIR"),
               *parent = chosen && *chosen ? path_real(client->arena, chosen) : NULL;
    char *path = (char *)path_join(client->arena, parent ? parent : "/tmp", "syclink-XXXXXX");
    /* Registered first, so that no signal finds the folder made but unknown. */
    cleanup_add(path);
    if (!mkdtemp(path))
        return fail_errno(err, ERR_SYSTEM, "cannot create %s", path);
    *folder = path;
    Buffer answer = { .arena = client->arena };
    put_text(&answer, path);
    return frame_send(
        socket, (Message){ .type = MSG_FOLDER_MADE, .payload = buffer_bytes(&answer) }, -1, err);
}

/* Whatever a killed job leaves in its TMPDIR then goes with our folder. */
static Strings environment_with_folder(Arena *arena, const char *folder)
{
    Strings env = strings_of(arena, text_format(arena, "TMPDIR=%s", folder));
    for (char **variable = environ; *variable; variable++)
        if (!text_starts_with(*variable, "TMPDIR="))
            vec_push(arena, &env, *variable);
    return env;
}

bool jobs_run(Client *client, int socket, const char *folder, const Frame *question, Error *err)
{
    Arena *arena = client->arena;
    Reader in = frame_reader(question);
    bool is_probe = get_u32(&in) & RUN_PROBE;
    Strings words = get_strings(&in, arena);
    if (in.failed || !words.count || !folder || !client->original.count)
        return fail(err, ERR_SYSTEM, "the daemon sent a malformed job");
    Strings env = environment_with_folder(arena, folder);
    Spawn spawn = { SPAWN_DEFAULTS, .argv = words, .env = &env };
    AUTO_CLOSE int printed = -1;
    if (is_probe) {
        Strings rest = strings_tail(&client->original, 1);
        spawn.argv = strings_of(arena, client->original.items[0]);
        strings_append(arena, &spawn.argv, &words);
        strings_append(arena, &spawn.argv, &rest);
        if ((printed = fd_from_bytes(bytes_of(""))) < 0)
            return fail_errno(err, ERR_SYSTEM, "cannot capture the driver's output");
        spawn.fds[STDOUT_FILENO] = spawn.fds[STDERR_FILENO] = printed;
    }
    pid_t pid;
    if (!process_spawn(&spawn, &pid, err))
        return false;
    cleanup_set_job(pid);
    int status = process_exit_code(process_wait(pid));
    cleanup_set_job(0);
    if (is_probe)
        lseek(printed, 0, SEEK_SET);
    Buffer answer = { .arena = arena };
    put_u32(&answer, (uint32_t)status);
    return frame_send(socket, (Message){ MSG_RAN, buffer_bytes(&answer), &printed, is_probe }, -1,
                      err);
}
