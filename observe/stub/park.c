/* The observer names the files that are being edited, and for each a *prefix*: its text up to the
 * end of its #include lines. The compiler stops before it opens such a file if that has no prefix.
 * Otherwise the file is *padded*: clang is told that it has PADDED_SIZE bytes, and maps it, and
 * only the prefix can be read. The first fault in the rest proves that nothing of it has been read,
 * and the compiler parks there.
 *
 * A copy checks each prefix, reads the new rest, and corrects clang's pointers to the end of the
 * file, which are found by their value. All pages after the real end stay unreadable. So whatever
 * still goes by the padded size faults, and ends the copy, where it would have given a wrong
 * result.
 *
 * The padding shows in one place: clang's offsets of locations in later files, which !srcloc
 * metadata records. The daemon looks for that. */
#include "observe/stub/park.h"

#include "observe/stub/report.h"
#include "observe/stub/unique_prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* clang maps no file whose size is a multiple of the page size. */
enum { PADDED_SIZE = 4 * PARK_FILE_LIMIT + 1 };
/* A loop that reads a word at a time holds a pointer to a little before the end. */
enum { END_SLACK = 64, END_POINTER_LIMIT = 256, DESCRIPTOR_LIMIT = 16 };

typedef struct {
    char path[PATH_MAX];
    size_t prefix;
    long fd;              /* until it is closed, else -1 */
    struct stat identity; /* of what lies at the path */
    char *text;           /* NULL until it is mapped; a page starts after the prefix */
} PaddedFile;

static struct {
    uintptr_t *heap, *stack_top;
    SignalAction programs_action; /* for SIGSEGV */
    bool has_parked;
    PaddedFile files[PARK_PADDED_LIMIT];
    size_t file_count;
    uintptr_t *end_pointers[END_POINTER_LIMIT];
    size_t end_pointer_count;
    char outputs[DESCRIPTOR_LIMIT][PATH_MAX]; /* by descriptor: the files that it has begun */
} state;

#define each_file(file)                                                                            \
    for (PaddedFile *file = state.files; file < state.files + state.file_count; file++)

static void require(bool condition, const char *what)
{
    if (!condition)
        report_unsupported(what);
}

static char *page_of(char *address)
{
    return address - (uintptr_t)address % observed.page_size;
}

static void protect(char *first, char *last, int rights)
{
    long result = KERNEL(mprotect, page_of(first), last + 1 - page_of(first), rights);
    require(result == 0, "cannot have its source protected");
}

static bool read_exactly(long fd, char *to, size_t size, size_t offset)
{
    return KERNEL(pread64, fd, to, size, offset) == (long)size;
}

static long open_padded(PaddedFile *file)
{
    long fd = KERNEL(openat, AT_FDCWD, file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    KERNEL(fstat, fd, &file->identity);
    return fd;
}

/* Resuming. */

static bool points_to_end(uintptr_t word, const PaddedFile *file)
{
    return (uintptr_t)file->text + PADDED_SIZE + 1 - word <= END_SLACK;
}

static bool has_same_prefix(long fd, const PaddedFile *file)
{
    char chunk[1024] = { 0 };
    for (size_t at = 0; at < file->prefix; at++) {
        size_t left = file->prefix - at, place = at % sizeof chunk;
        if (place == 0 && !read_exactly(fd, chunk, left < sizeof chunk ? left : sizeof chunk, at))
            return false;
        if (chunk[place] != file->text[at])
            return false;
    }
    return true;
}

static void read_rest(PaddedFile *file)
{
    report_look(AT_FDCWD, file->path, LOOK_CONTENT);
    long fd = open_padded(file);
    size_t size = (size_t)file->identity.st_size;
    bool fits = fd >= 0 && S_ISREG(file->identity.st_mode) && size >= file->prefix
             && size <= PARK_FILE_LIMIT;
    if (fits)
        protect(file->text + file->prefix, file->text + size, PROT_READ | PROT_WRITE);
    if (!fits || !has_same_prefix(fd, file)
        || !read_exactly(fd, file->text + file->prefix, size - file->prefix, file->prefix))
        report_notice((Notice){ .kind = NOTICE_STALE }, file->path);
    KERNEL(close, fd);
    for (size_t i = 0; i < state.end_pointer_count; i++)
        if (points_to_end(*state.end_pointers[i], file))
            *state.end_pointers[i] -= PADDED_SIZE - size;
}

static void resume(void)
{
    KERNEL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    report_notice((Notice){ .kind = NOTICE_RESUMED }, "");
    for (long fd = 3; fd < DESCRIPTOR_LIMIT; fd++) {
        if (!*state.outputs[fd]) {
            KERNEL(lseek, fd, 0, SEEK_SET);
            continue;
        }
        long fresh = KERNEL(openat, AT_FDCWD, state.outputs[fd], O_RDWR | O_CREAT | O_TRUNC, 0666);
        require(fresh >= 0 && KERNEL(dup3, fresh, fd, O_CLOEXEC) == fd, "cannot begin its output");
        KERNEL(close, fresh);
    }
    unique_prefix_renew();
    each_file(file) read_rest(file);
}

/* Parking. */

/* This function's own frame and its callers' in the stub lie just below the signal's context. */
static void find_end_pointers(uintptr_t *word, const uintptr_t *end, const ucontext_t *context)
{
    const char *own_frames = (const char *)__builtin_frame_address(0) - 1024;
    for (; word < end; word++)
        each_file(file)
        {
            if (!points_to_end(*word, file)
                || ((char *)word >= own_frames && (void *)word < (void *)context))
                continue;
            require(state.end_pointer_count < END_POINTER_LIMIT,
                    "has too many pointers to its source");
            state.end_pointers[state.end_pointer_count++] = word;
        }
}

/* The registers are in the context, which is on the stack or on a signal stack in the heap. */
static void find_all_end_pointers(ucontext_t *context)
{
#if defined(__x86_64__)
    enum { RED_ZONE_WORDS = 16 };
    uintptr_t *stack =
        (uintptr_t *)kernel_pointer(context->uc_mcontext.gregs[REG_RSP]) - RED_ZONE_WORDS;
#else
    uintptr_t *stack = kernel_pointer((long)context->uc_mcontext.sp);
#endif
    uintptr_t *heap_end = kernel_pointer(KERNEL(brk, 0)), *frame = (uintptr_t *)context;
    require(stack > heap_end && stack < state.stack_top, "has left its first stack");
    find_end_pointers(state.heap, heap_end, context);
    find_end_pointers(frame > heap_end && frame < stack ? frame : stack, state.stack_top, context);
}

/* Copies would share these files and their offsets. The standard streams are the observer's care.
 */
static void note_outputs(void)
{
    for (long fd = 3; fd < DESCRIPTOR_LIMIT; fd++) {
        struct stat file = { 0 };
        if (KERNEL(fstat, fd, &file) != 0)
            continue;
        /* clang keeps a header open that it has only found, as for __has_include. */
        bool is_input = (KERNEL(fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
        if (is_input && S_ISREG(file.st_mode) && KERNEL(lseek, fd, 0, SEEK_CUR) == 0)
            continue;
        char link[] = "/proc/self/fd/..", *digits = link + sizeof link - 3;
        digits[0] = (char)(fd < 10 ? '0' + fd : '1');
        digits[1] = (char)(fd < 10 ? '\0' : '0' + fd - 10);
        require(S_ISREG(file.st_mode) && !file.st_size && !is_input
                    && KERNEL(readlinkat, AT_FDCWD, link, state.outputs[fd], PATH_MAX - 1) > 0,
                "is in the middle of a file");
    }
}

/* Returns only in a copy. The notice is answered when the next is wanted. */
static void park(ucontext_t *context)
{
    state.has_parked = true;
    each_file(file) require(file->text != NULL, "reads its source without mapping it");
    find_all_end_pointers(context);
    unique_prefix_find();
    note_outputs();
    for (Notice notice = { .kind = NOTICE_PARKED };;) {
        report_notice(notice, "");
        long copy = KERNEL(clone, SIGCHLD);
        if (copy == 0)
            break;
        struct rusage usage = { 0 };
        notice.kind = NOTICE_COPY_ENDED;
        require(copy > 0 && KERNEL(wait4, copy, &notice.wait_status, 0, &usage) == copy,
                "cannot fork");
        notice.peak_memory = (uint64_t)usage.ru_maxrss * 1024;
    }
    resume();
}

static void on_fault(int number, siginfo_t *info, ucontext_t *context)
{
    each_file(file)
    {
        if (!file->text || (uintptr_t)info->si_addr - (uintptr_t)file->text > PADDED_SIZE)
            continue;
        require(!state.has_parked, "goes by the size of its source before it has read it");
        park(context);
        return;
    }
    /* A real crash, which repeats itself for the program's own handler. */
    KERNEL(rt_sigaction, number, &state.programs_action, NULL, sizeof(SignalSet));
}

void park_install(uintptr_t *stack)
{
    if (!observed.log->parks)
        return;
    state.stack_top = stack;
    state.heap = kernel_pointer(KERNEL(brk, 0));
    kernel_handle_signal(SIGSEGV, on_fault);
}

/* The system calls. */

bool park_open(const char *path, ucontext_t *context, long *result)
{
    if (!observed.log->parks || state.has_parked || strlen(path) >= PATH_MAX)
        return false;
    int prefix = report_notice((Notice){ .kind = NOTICE_IS_EDITED }, path);
    if (prefix == 0)
        park(context);
    if (prefix <= 0)
        return false;
    PaddedFile *file = &state.files[state.file_count++];
    memcpy(file->path, path, strlen(path));
    file->prefix = (size_t)prefix;
    *result = file->fd = open_padded(file);
    require(file->fd >= 0, "has lost its source");
    return true;
}

bool park_mmap(const long args[6], long *result)
{
    each_file(file)
    {
        if (file->fd < 0 || file->fd != (int)args[4])
            continue;
        size_t lead = -file->prefix % observed.page_size;
        long start = KERNEL(mmap, 0, lead + PADDED_SIZE + 1, PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
        require(args[1] == PADDED_SIZE && args[5] == 0 && !kernel_failed(start),
                "maps a part of its source");
        file->text = (char *)kernel_pointer(start) + lead;
        protect(file->text, file->text + file->prefix - 1, PROT_READ | PROT_WRITE);
        require(read_exactly(file->fd, file->text, file->prefix, 0), "has lost its source");
        /* LLVM checks that a NUL follows, before it closes the file. */
        protect(file->text + PADDED_SIZE, file->text + PADDED_SIZE, PROT_READ);
        *result = (long)file->text;
        return true;
    }
    return false;
}

void park_before_close(long fd)
{
    each_file(file)
    {
        if (file->fd < 0 || file->fd != (int)fd)
            continue;
        require(file->text != NULL, "reads its source without mapping it");
        protect(file->text + PADDED_SIZE, file->text + PADDED_SIZE, PROT_NONE);
        file->fd = -1;
    }
}

/* clang knows a file by its inode. Saving gives the file another, and may give its old one to a
 * header, so a padded file has a number of its own on a device that does not exist. */
void park_after_stat(struct stat *found)
{
    each_file(file)
    {
        if (found->st_dev != file->identity.st_dev || found->st_ino != file->identity.st_ino)
            continue;
        found->st_dev = 0;
        found->st_ino = (ino_t)(file - state.files) + 1;
        found->st_size = PADDED_SIZE;
    }
}

bool park_sigaction(const long args[6], long *result)
{
    if (!observed.log->parks || (int)args[0] != SIGSEGV)
        return false;
    SignalAction before = state.programs_action;
    if (args[1])
        state.programs_action = *(const SignalAction *)kernel_pointer(args[1]);
    if (args[2])
        *(SignalAction *)kernel_pointer(args[2]) = before;
    *result = 0;
    return true;
}
