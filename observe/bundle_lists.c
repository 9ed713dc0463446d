#include "observe/bundle_lists.h"

#include "base/file_stamp.h"
#include "base/files.h"
#include "base/magic.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { TABLE_LIMIT = 64 << 20, ANSWER_LIMIT = 1 << 20 };

static void *read_part(Arena *arena, int fd, uint64_t offset, uint64_t size)
{
    if (size > TABLE_LIMIT)
        return NULL;
    void *part = arena_alloc(arena, 1, size + 1);
    return pread(fd, part, size, (off_t)offset) == (ssize_t)size ? part : NULL;
}

/* Without libelf, which this static program cannot link everywhere. Anything unusual gives NULL. */
static const char *bundle_names(Arena *arena, int fd)
{
    const Elf64_Ehdr *header = read_part(arena, fd, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0
        || header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB
        || header->e_type != ET_REL || header->e_shstrndx >= header->e_shnum)
        return NULL;
    const Elf64_Shdr *sections =
        read_part(arena, fd, header->e_shoff, header->e_shnum * sizeof *sections);
    if (!sections)
        return NULL;
    const Elf64_Shdr *table = &sections[header->e_shstrndx];
    const char *names = read_part(arena, fd, table->sh_offset, table->sh_size);
    Buffer found = { .arena = arena };
    for (size_t i = 0; i < header->e_shnum; i++) {
        if (!names || sections[i].sh_name >= table->sh_size)
            return NULL;
        if (text_starts_with(names + sections[i].sh_name, BUNDLE_SECTION_PREFIX))
            buffer_printf(&found, "%s\n", names + sections[i].sh_name);
    }
    return buffer_text(&found);
}

/* Any other kind of file is only like itself. */
static const char *what_decides_answer(Arena *arena, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const char *names = bundle_names(arena, fd);
    if (names)
        return names;
    FileStamp stamp = file_stamp_at(path);
    return text_format(arena, "%s %" PRIu64 " %" PRId64, path, stamp.inode, stamp.changed_ns);
}

bool list_request_parse(Arena *arena, const Strings *command, const char *output,
                        ListRequest *request)
{
    const char *const *words = command->items;
    if (command->count != 4 || !text_equal(path_base(words[0]), "clang-offload-bundler")
        || !text_starts_with(words[1], "-type=") || !text_starts_with(words[2], "-input=")
        || !text_equal(words[3], "-list"))
        return false;
    request->input = text_after(words[2], "-input=");
    request->question = text_format(arena, "%s %s %s", words[0], words[1],
                                    what_decides_answer(arena, request->input));
    request->answer_file = output;
    struct stat status;
    return stat(request->answer_file, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size;
}

void list_request_learn(Map *answers, const ListRequest *request)
{
    Bytes answer;
    if (file_read(request->answer_file, answers->arena, ANSWER_LIMIT, &answer))
        map_put(answers, request->question, (void *)answer.data);
}

bool list_request_answer(const Map *answers, const ListRequest *request)
{
    const char *answer = map_get(answers, request->question);
    if (!answer)
        return false;
    /* The file is empty already. Truncating it would make ext4 write it out when it is closed. */
    AUTO_CLOSE int fd = open(request->answer_file, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, bytes_of(answer));
}
