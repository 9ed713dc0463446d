#include "client/intercept.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/locations.h"
#include "client/hook/exec_hook.h"
#include "proto/messages.h"
#include "proto/socket.h"

#include <fcntl.h>
#include <unistd.h>

static const char *preload_entry(Arena *arena)
{
    const char *library = installed_path(arena, "libexec/syclink/exec-hook.so");
    if (!strpbrk(library, " :"))
        return library;
    /* LD_PRELOAD cannot hold such a path. The descriptor stays open while we wait for the job. */
    return text_format(arena, "/proc/%d/fd/%d", getpid(), open(library, O_RDONLY | O_CLOEXEC));
}

Strings intercept_environment(Arena *arena, const Strings *env, const char *variable,
                              const char *value)
{
    const char *entry = preload_entry(arena), *others = strings_lookup(env, "LD_PRELOAD");
    const char *interceptor = path_real(arena, "/proc/self/exe");
    if (!interceptor || !file_exists(entry))
        return *env;
    Strings changes = strings_of(
        arena,
        text_format(arena, "LD_PRELOAD=%s%s%s", entry, others ? ":" : "", others ? others : ""),
        text_format(arena, ENTRY_VARIABLE "=%s", entry),
        text_format(arena, INTERCEPTOR_VARIABLE "=%s", interceptor),
        text_format(arena, "%s=%s", variable, value));
    return environment_with(arena, env, &changes);
}

bool intercept_is_active(void)
{
    return getenv(INTERCEPTOR_VARIABLE) != NULL;
}

void intercept_end(Arena *arena)
{
    const char *entry = getenv(ENTRY_VARIABLE);
    if (!entry)
        return;
    /* A wrapper may have added libraries of its own, on either side. */
    Strings all = text_split(arena, getenv("LD_PRELOAD"), ": "), others = { 0 };
    vec_each (library, &all)
        if (!text_equal(*library, entry))
            vec_push(arena, &others, *library);
    if (others.count)
        setenv("LD_PRELOAD", strings_join(arena, &others, ":"), 1);
    else
        unsetenv("LD_PRELOAD");
    unsetenv(ENTRY_VARIABLE);
    unsetenv(INTERCEPTOR_VARIABLE);
    unsetenv(CALL_SOCKET_VARIABLE);
    unsetenv(AOT_VARIABLE);
    unsetenv(MARK_VARIABLE);
}

int intercept_report_call(Arena *arena, const Strings *call)
{
    AUTO_CLOSE int client = socket_connect(getenv(CALL_SOCKET_VARIABLE));
    if (client < 0)
        return -1;
    AUTO_FRAME Frame frame = { 0 };
    const CallAnswer *answer = NULL;
    Error ignored;
    if (frame_send(client, message_of_strings(arena, MSG_JOB_CALLS, call), -1, &ignored)
        && frame_receive(client, -1, -1, &frame, &ignored))
        answer = message_unpack(&frame, arena, &call_answer__descriptor, &ignored);
    /* The job has been stopped, and the client says why. */
    if (!answer)
        return 1;
    transcript_replay(protobuf_bytes(answer->transcript));
    return answer->is_done ? 0 : -1;
}
