/* syclink-stub: the first code of every observed process (see observe/stub.h).
 *
 * It has the real program's arguments and environment. With the trap in place, it does what execve
 * would have done: it maps the program and its dynamic loader, corrects the auxiliary vector, and
 * jumps to the entry point. So the loader's search for libraries is observed too, and so is a
 * static program. A preloaded library would miss both, and the filter would kill each child before
 * that had loaded it. */
#include "observe/stub/calls.h"
#include "observe/stub/kernel.h"
#include "observe/stub/park.h"
#include "observe/stub/report.h"
#include "observe/stub/trap.h"

#include <elf.h>
#include <fcntl.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* The heap follows the stub. A position-independent program goes below both, so that its data, the
 * heap and the libraries keep their usual order: some tools sort by address. */
enum { PROGRAM_ADDRESS = STUB_ADDRESS / 4, SEGMENT_LIMIT = 64 };

typedef struct {
    long fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_LIMIT];
    uintptr_t bias; /* from an address in the file to one in memory */
} Image;

#define each_segment(segment, image)                                                               \
    for (const Elf64_Phdr *segment = (image)->segments;                                            \
         segment < (image)->segments + (image)->header.e_phnum; segment++)

static uintptr_t page_start(uintptr_t address)
{
    return address & -observed.page_size;
}

static uintptr_t page_end(uintptr_t address)
{
    return page_start(address + observed.page_size - 1);
}

static void require(bool condition)
{
    if (!condition)
        report_unsupported("has a program that only the kernel can load");
}

static void read_part(const Image *image, void *part, size_t size, uint64_t offset)
{
    require(KERNEL(pread64, image->fd, part, size, offset) == (long)size);
}

static void reserve(Image *image, uintptr_t preferred)
{
    uintptr_t low = UINTPTR_MAX, high = 0;
    each_segment(segment, image)
    {
        if (segment->p_type == PT_LOAD && segment->p_vaddr < low)
            low = page_start(segment->p_vaddr);
        if (segment->p_type == PT_LOAD && segment->p_vaddr + segment->p_memsz > high)
            high = segment->p_vaddr + segment->p_memsz;
    }
    bool is_fixed = image->header.e_type == ET_EXEC;
    long start = KERNEL(mmap, is_fixed ? low : preferred, high - low, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1);
    image->bias = (uintptr_t)start - low;
    require(!kernel_failed(start) && !(is_fixed && image->bias));
}

static void map_segment(const Image *image, const Elf64_Phdr *segment)
{
    int rights = (segment->p_flags & PF_R ? PROT_READ : 0)
               | (segment->p_flags & PF_W ? PROT_WRITE : 0)
               | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uintptr_t address = image->bias + segment->p_vaddr, start = page_start(address);
    uintptr_t zeros = address + segment->p_filesz, end = page_end(address + segment->p_memsz);
    if (segment->p_filesz) {
        require(KERNEL(mmap, start, zeros - start, rights, MAP_PRIVATE | MAP_FIXED, image->fd,
                       page_start(segment->p_offset))
                == (long)start);
        start = page_end(zeros);
        if (segment->p_memsz > segment->p_filesz && (rights & PROT_WRITE))
            memset(kernel_pointer((long)zeros), 0, start - zeros);
    }
    if (end > start)
        require(
            KERNEL(mmap, start, end - start, rights, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1)
            == (long)start);
}

/* Leaves the file open. */
static void load(const char *path, uintptr_t preferred, Image *image)
{
    image->fd = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    read_part(image, &image->header, sizeof image->header, 0);
    require(image->header.e_phnum <= SEGMENT_LIMIT);
    read_part(image, image->segments, image->header.e_phnum * sizeof(Elf64_Phdr),
              image->header.e_phoff);
    reserve(image, preferred);
    each_segment(segment, image) if (segment->p_type == PT_LOAD) map_segment(image, segment);
}

/* Returns the entry point: the dynamic loader's, if the program has one. */
static uintptr_t load_program(const char *path, Image *program, uintptr_t *loader_base)
{
    load(path, PROGRAM_ADDRESS, program);
    uintptr_t entry = program->bias + program->header.e_entry;
    each_segment(segment, program)
    {
        if (segment->p_type == PT_GNU_STACK && (segment->p_flags & PF_X))
            KERNEL(mprotect, page_start((uintptr_t)observed.stub_path), observed.page_size,
                   PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
        if (segment->p_type != PT_INTERP)
            continue;
        char loader_path[PATH_MAX] = { 0 };
        require(segment->p_filesz < sizeof loader_path);
        read_part(program, loader_path, segment->p_filesz, segment->p_offset);
        Image loader = { 0 };
        load(loader_path, 0, &loader);
        KERNEL(close, loader.fd);
        *loader_base = loader.bias;
        entry = loader.bias + loader.header.e_entry;
    }
    KERNEL(close, program->fd);
    return entry;
}

static uintptr_t address_of_segments(const Image *image)
{
    each_segment(segment, image)
    {
        uint64_t offset = image->header.e_phoff - segment->p_offset;
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
            return image->bias + segment->p_vaddr + offset;
    }
    return 0;
}

/* The kernel's stack has the count of arguments, then the arguments and the variables, each list
 * ending in NULL, and then pairs of a type and a value. */
static uintptr_t *auxiliary_value(uintptr_t *stack, uintptr_t type)
{
    uintptr_t *pair = stack + stack[0] + 2;
    while (*pair++)
        continue;
    while (pair[0] != type && pair[0] != AT_NULL)
        pair += 2;
    return &pair[1];
}

static const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

static _Noreturn void enter_script(uintptr_t entry, uintptr_t *stack, const char *word)
{
    size_t count = observed.start.word_count, replaced = stack[0] ? 1 : 0;
    const uintptr_t *rest = stack + 1 + replaced;
    size_t rest_count = (size_t)(auxiliary_value(stack, AT_NULL) + 1 - rest);
    alignas(16) uintptr_t longer[1 + count + rest_count];
    longer[0] = stack[0] - replaced + count;
    for (size_t i = 1; i <= count; i++, word = next_text(word))
        longer[i] = (uintptr_t)word;
    memcpy(longer + 1 + count, rest, rest_count * sizeof *rest);
    kernel_enter_program(entry, longer);
}

_Noreturn void stub_main(uintptr_t *stack);
_Noreturn void stub_main(uintptr_t *stack)
{
    observed.page_size = *auxiliary_value(stack, AT_PAGESZ);
    report_open_log(kernel_pointer((long)*auxiliary_value(stack, AT_EXECFN)));
    trap_install();
    park_install(stack);
    report_start();
    if (observed.start.is_done)
        kernel_exit(0);
    const char *executable = observed.start.texts, *path = next_text(executable);
    const char *slash = strrchr(path, '/');
    KERNEL(prctl, PR_SET_NAME, slash ? slash + 1 : path);

    Image program = { 0 };
    uintptr_t entry = load_program(executable, &program, auxiliary_value(stack, AT_BASE));
    *auxiliary_value(stack, AT_PHDR) = address_of_segments(&program);
    *auxiliary_value(stack, AT_PHNUM) = program.header.e_phnum;
    *auxiliary_value(stack, AT_ENTRY) = program.bias + program.header.e_entry;
    *auxiliary_value(stack, AT_EXECFN) = (uintptr_t)path;
    if (observed.start.word_count)
        enter_script(entry, stack, next_text(path));
    kernel_enter_program(entry, stack);
}
