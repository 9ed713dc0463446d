#include "observe/executable.h"

#include "base/files.h"
#include "base/path_metadata.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Both are the kernel's limits. */
enum { START_SIZE = 256, SCRIPT_DEPTH = 4 };

#if defined(__x86_64__)
enum { OWN_MACHINE = EM_X86_64 };
#else
enum { OWN_MACHINE = EM_AARCH64 };
#endif

typedef union {
    Elf64_Ehdr header;
    char text[START_SIZE + 1];
} Start;

static bool is_own_program(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64
        && header->e_machine == OWN_MACHINE
        && (header->e_type == ET_EXEC || header->e_type == ET_DYN);
}

/* The interpreter, and the rest of the line as one argument. Nothing if it names none. */
static Strings words_of_shebang(Arena *arena, const char *text)
{
    static const char blanks[] = " \t";
    text += strspn(text, blanks);
    size_t size = strcspn(text, "\n"), name_size = strcspn(text, " \t\n");
    while (size && strchr(blanks, text[size - 1]))
        size--;
    Strings words = { 0 };
    if (name_size)
        vec_push(arena, &words, arena_copy(arena, text, name_size));
    size_t argument = name_size + strspn(text + name_size, blanks);
    if (argument < size)
        vec_push(arena, &words, arena_copy(arena, text + argument, size - argument));
    return words;
}

/* Returns the words of its "#!" line. With none, `executable` is settled. */
static Strings examine(Arena *arena, const char *file, Executable *executable)
{
    Strings none = { 0 };
    if (access(file, X_OK) != 0) {
        executable->error = errno;
        return none;
    }
    if (!path_is_regular(file)) {
        executable->error = EACCES;
        return none;
    }
    Start start = { .text = "" };
    AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, start.text, START_SIZE);
    const char *line = text_after(start.text, "#!");
    Strings words = line ? words_of_shebang(arena, line) : none;
    if (words.count)
        return words;
    if (is_own_program(&start.header))
        executable->file = path_real(arena, file);
    else if (size == (ssize_t)strlen(start.text))
        executable->error = ENOEXEC;
    executable->needs_kernel = !executable->file && !executable->error;
    return none;
}

Executable executable_resolve(Arena *arena, const char *directory, const char *path)
{
    Executable executable = { .path = text_copy(arena, path) };
    Strings all = strings_of(arena, executable.path);
    for (int depth = 0; depth <= SCRIPT_DEPTH; depth++) {
        Strings words = examine(arena, path_join(arena, directory, all.items[0]), &executable);
        if (!words.count)
            return executable;
        strings_append(arena, &words, &all);
        executable.words = all = words;
    }
    executable.error = ELOOP;
    return executable;
}

Executable executable_search(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return executable_resolve(arena, ".", name);
    const char *search_path = getenv("PATH");
    Strings directories = path_list(arena, search_path ? search_path : "/bin:/usr/bin", ".");
    vec_each (directory, &directories) {
        Executable found = executable_resolve(arena, ".", path_join(arena, *directory, name));
        if (found.error != ENOENT && found.error != ENOTDIR && found.error != EACCES)
            return found;
    }
    return (Executable){ .path = name, .error = ENOENT };
}
