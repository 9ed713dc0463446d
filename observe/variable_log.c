#include "observe/variable_log.h"

#include "base/files.h"

#include <sys/mman.h>
#include <unistd.h>

/* What we put in front of LD_PRELOAD. */
static const char *preload_entry = "";

/* A program reaches our descriptor even after it has closed its own. Unlike the path of an
 * installation, this one never has a space or colon, which LD_PRELOAD could not hold. */
static const char *path_of_descriptor(Arena *arena, int fd)
{
    return text_format(arena, "/proc/%d/fd/%d", getpid(), fd);
}

VariableLog *variable_log_create(Arena *arena, int hook)
{
    AUTO_CLOSE int memory = memfd_create("syclink-variables", MFD_CLOEXEC);
    if (memory < 0 || hook < 0 || ftruncate(memory, sizeof(VariableLog)) != 0)
        return NULL;
    VariableLog *log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (log == MAP_FAILED)
        return NULL;
    const char *others = getenv("LD_PRELOAD");
    preload_entry = text_format(arena, "%s:", path_of_descriptor(arena, hook));
    setenv("LD_PRELOAD", text_format(arena, "%s%s", preload_entry, others ? others : ""), 1);
    setenv(VARIABLE_LOG_VARIABLE, path_of_descriptor(arena, fd_take(&memory)), 1);
    return log;
}

Strings variable_log_hide(Arena *arena, const Strings *env)
{
    Strings shown = { 0 };
    vec_each (variable, env) {
        const char *text = *variable;
        if (text_starts_with(text, "LD_PRELOAD="))
            text = text_replace(arena, text, preload_entry, "");
        if (!text_equal(text, "LD_PRELOAD=") && !text_starts_with(text, VARIABLE_LOG_VARIABLE "="))
            vec_push(arena, &shown, text);
    }
    return shown;
}

Strings variable_log_names(const VariableLog *log, Arena *arena)
{
    size_t size = log->size < sizeof log->names ? log->size : sizeof log->names;
    const char *names = arena_copy(arena, log->names, size);
    Strings list = { 0 };
    for (size_t at = 0; at < size; at += strlen(names + at) + 1)
        if (names[at])
            vec_push(arena, &list, names + at);
    return list;
}
