#include "daemon/exec/tool_scan.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/program_search.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <unistd.h>

enum { SCRIPT_LIMIT = 1 << 20, SCRIPT_DEPTH = 4, TRACE_SECONDS = 30 };

/* Opening has NFS look the name up again, where stat may answer for a file that was replaced. */
static int open_with_version(const char *path, FileVersion *version)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    *version = fd >= 0 ? file_version_of(fd) : (FileVersion){ .stamp = file_stamp_at(path) };
    return fd;
}

bool tool_file_has_changed(const ToolFile *file)
{
    FileVersion now;
    AUTO_CLOSE int fd = open_with_version(file->path, &now);
    if (!file_stamp_equal(&now.stamp, &file->stamp))
        return true;
    /* A shortage of descriptors, then or now, is no change. */
    return fd >= 0 && file->file_system && now.file_system != file->file_system;
}

static bool add(ToolScan *scan, const char *path, bool counts)
{
    vec_each (file, &scan->files)
        if (text_equal(file->path, path) && file->counts == counts)
            return false;
    FileVersion version;
    AUTO_CLOSE int fd = open_with_version(path, &version);
    bool is_missing = !version.stamp.inode;
    if (!is_missing && !file_memo_trusts(scan->memo, fd, &version))
        scan->is_trusted = false;
    vec_push(
        scan->arena, &scan->files,
        (ToolFile){ text_copy(scan->arena, path), version.stamp, version.file_system, counts });
    return true;
}

void scan_add_file(ToolScan *scan, const char *path)
{
    struct stat status;
    add(scan, path, stat(path, &status) == 0 && S_ISREG(status.st_mode));
}

void scan_watch(ToolScan *scan, const char *path)
{
    add(scan, path, false);
}

void scan_add_matching(ToolScan *scan, const char *directory, const char *const *patterns)
{
    scan_watch(scan, directory);
    Strings names = directory_list(scan->arena, directory);
    vec_each (name, &names)
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (fnmatch(*pattern, *name, 0) == 0)
                scan_add_file(scan, path_join(scan->arena, directory, *name));
}

static const char *loader_of(Arena *arena, int fd)
{
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const char *loader = NULL;
    GElf_Phdr header;
    char path[256] = "";
    for (int i = 0; !loader && gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_INTERP
            && pread(fd, path, sizeof path - 1, (off_t)header.p_offset) > 0)
            loader = text_copy(arena, path);
    elf_end(elf);
    return loader;
}

/* Asks the loader, as ldd does: only it knows where each library really comes from. */
static void add_loaded_libraries(ToolScan *scan, const char *path, const char *preload)
{
    Arena *arena = scan->arena;
    const char *real = path_real(arena, path);
    if (!scan->loader || !real)
        return;
    Strings env = strings_of(arena, "LD_TRACE_LOADED_OBJECTS=1",
                             text_format(arena, "LD_PRELOAD=%s", preload));
    const char *search_path = strings_lookup(scan->env, "LD_LIBRARY_PATH");
    if (search_path)
        vec_push(arena, &env, text_format(arena, "LD_LIBRARY_PATH=%s", search_path));
    Spawn spawn = { SPAWN_DEFAULTS, .argv = strings_of(arena, scan->loader, real), .env = &env,
                    .isolated = true };
    RunLimits limits = { .cancel_fd = -1,
                         .deadline_ns = monotonic_ns() + TRACE_SECONDS * NS_PER_SECOND };
    RunResult result;
    Error err;
    if (!process_run(spawn, limits, arena, &result, &err) || result.wait_status != 0) {
        scan->failed = true;
        return;
    }
    Strings lines =
        text_split(arena, transcript_text(arena, result.transcript, STDOUT_FILENO), "\n");
    vec_each (line, &lines) {
        const char *start = strchr(*line, '/'), *end = strrchr(*line, '(');
        if (!start || !end || end < start)
            continue;
        const char *library = arena_copy(arena, start, (size_t)(end - 1 - start));
        /* The OpenCL loader only finds drivers, and some builds hold their own install path. */
        add(scan, library, !text_starts_with(path_base(library), "libOpenCL.so"));
    }
}

void scan_add_library(ToolScan *scan, const char *tool_path, const char *library)
{
    if (*library == '/')
        scan_add_file(scan, library);
    add_loaded_libraries(scan, *library == '/' ? library : tool_path,
                         *library == '/' ? "" : library);
}

static void add_program(ToolScan *scan, const char *path, const char *preload, int depth);

/* A wrapper script is taken to run the programs that it names by full path, and those of its own
 * name on PATH. */
static void add_wrapped_programs(ToolScan *scan, const char *path, Bytes script,
                                 const char *preload, int depth)
{
    Strings words = text_split(scan->arena, script.data, " \t\r\n\"'`=;()|&!<>");
    Strings directories = path_list(scan->arena, strings_lookup(scan->env, "PATH"), "/");
    vec_each (directory, &directories)
        vec_push(scan->arena, &words, path_join(scan->arena, *directory, path_base(path)));
    vec_each (word, &words)
        if (**word == '/' && file_is_executable(*word) && !program_is_syclink(scan->arena, *word))
            add_program(scan, *word, preload, depth + 1);
}

static void add_program(ToolScan *scan, const char *path, const char *preload, int depth)
{
    if (depth > SCRIPT_DEPTH || !add(scan, path, true))
        return;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char magic[2];
    Bytes script;
    if (fd < 0 || pread(fd, magic, sizeof magic, 0) != sizeof magic)
        return;
    if (memcmp(magic, "#!", sizeof magic) != 0) {
        scan->loader = loader_of(scan->arena, fd);
        add_loaded_libraries(scan, path, preload);
    } else if (fd_read_all(fd, scan->arena, SCRIPT_LIMIT, &script)) {
        add_wrapped_programs(scan, path, script, preload, depth);
    }
}

bool tool_scan(ToolScan *scan, const ToolKind *kind, const char *path, Error *err)
{
    Arena *arena = scan->arena;
    scan->is_trusted = true;
    Strings directories = path_list(arena, strings_lookup(scan->env, "LD_LIBRARY_PATH"), "/");
    vec_each (directory, &directories)
        scan_watch(scan, *directory);
    scan_watch(scan, "/etc/ld.so.cache");
    Strings opened =
        kind->opened_libraries ? strings_from(arena, kind->opened_libraries) : (Strings){ 0 };
    add_program(scan, path, strings_join(arena, &opened, " "), 0);
    if (kind->scan_data)
        kind->scan_data(scan, path);
    return !scan->failed || fail(err, ERR_SYSTEM, "cannot list the libraries of %s", path);
}
