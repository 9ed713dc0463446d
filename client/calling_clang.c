/* clang tells its linker nothing about itself, and asking it would take 40 ms. But the files that
 * it has mapped show its version: LLVM installs the program as clang-23, and distributions that
 * rename it link it with libclang-cpp.so.23.1. */
#include "client/calling_clang.h"

#include "base/bitcode.h"
#include "base/files.h"
#include "base/path_metadata.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { PROC_FILE_LIMIT = 1 << 22, ANCESTORS_SEARCHED = 8 };

/* "" once the process has gone, or if it is not ours to read. */
static const char *process_file(Arena *arena, pid_t pid, const char *name)
{
    Bytes content;
    if (!file_read(text_format(arena, "/proc/%d/%s", pid, name), arena, PROC_FILE_LIMIT, &content))
        return "";
    return content.data;
}

static pid_t parent_of(Arena *arena, pid_t pid)
{
    static const char label[] = "\nPPid:";
    const char *line = strstr(process_file(arena, pid, "status"), label);
    return line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
}

static bool runs_clang(Arena *arena, pid_t pid)
{
    const char *program = path_real(arena, text_format(arena, "/proc/%d/exe", pid));
    return program && strstr(path_base(program), "clang");
}

static unsigned major_in_mapped_files(Arena *arena, pid_t pid)
{
    static const char *const prefixes[] = { "libclang-cpp.so.", "clang-", "clang++-" };
    Strings mappings = text_split(arena, process_file(arena, pid, "maps"), "\n");
    vec_each (mapping, &mappings)
        for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
            const char *version = text_after(path_base(*mapping), prefixes[i]);
            if (version && isdigit((unsigned char)*version))
                return (unsigned)strtoul(version, NULL, 10);
        }
    return 0;
}

static unsigned major_of_caller(Arena *arena)
{
    pid_t pid = getppid();
    for (unsigned searched = 0; searched < ANCESTORS_SEARCHED && pid > 0; searched++) {
        if (runs_clang(arena, pid))
            return major_in_mapped_files(arena, pid);
        pid = parent_of(arena, pid);
    }
    return 0;
}

static unsigned major_of_file(Arena *arena, const char *path)
{
    /* Opening a pipe or a device could block, or take bytes from it. */
    if (!path_is_regular(path))
        return 0;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    char head[BITCODE_HEAD_SIZE];
    ssize_t size = read(fd, head, sizeof head);
    if (size < 0)
        return 0;
    return bitcode_llvm_major(bitcode_producer(arena, (Bytes){ head, (size_t)size }));
}

static unsigned major_of_inputs(Arena *arena, const Strings *args)
{
    unsigned newest = 0;
    for (size_t i = 0; i < args->count; i++) {
        bool is_output = i > 0 && text_equal(args->items[i - 1], "-o");
        unsigned major = is_output ? 0 : major_of_file(arena, args->items[i]);
        if (major > newest)
            newest = major;
    }
    return newest;
}

unsigned calling_clang_major(Arena *arena, const Strings *args)
{
    unsigned major = major_of_caller(arena);
    return major ? major : major_of_inputs(arena, args);
}
