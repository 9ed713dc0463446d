/* llvm-container LIBLLVM FILE FOLDER: reads a container as LLVM 23's SYCL runtime does, with one
 * call of that LLVM's reader. It prints a line for each entry, writes each image to FOLDER/imageN,
 * and has LLVM's writer make FOLDER/rewritten of the same entries.
 *
 * That library comes without headers and has no C functions for this. So the types below mirror its
 * C++ classes on x86-64, where a returned object is built at an address that is passed first. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define READER "_ZN4llvm6object13OffloadBinary6createENS_15MemoryBufferRefESt8optionalImE"
#define WRITER "_ZN4llvm6object13OffloadBinary5writeENS_8ArrayRefINS1_15OffloadingImageEEE"
#define SYMBOL_WRITER                                                                              \
    "_ZN4llvm10offloading4sycl16writeSymbolTableENS_8ArrayRefINS_9StringRefEEERNS_"                \
    "11SmallStringILj0EEE"

enum { FILE_LIMIT = 1 << 24, ITEM_LIMIT = 64 };

typedef struct {
    const char *data;
    size_t size;
} Text;

typedef struct {
    Text content, name;
} BufferView;

typedef struct {
    uint64_t value;
    bool is_set;
} OptionalIndex;

typedef struct {
    char *data;
    size_t size, capacity;
} GrowingText;

typedef struct {
    void *index[3];
    const struct {
        Text key, value;
    } *pairs;
    uint32_t count, capacity;
} StringMap;

typedef struct {
    uint16_t image_kind, offload_kind;
    uint32_t flags;
    uint64_t strings_offset, string_count, image_offset, image_size;
} Entry;

typedef struct {
    void *base_class[6];
    StringMap strings;
    const char *start;
    const void *header;
    const Entry *entry;
} Binary;

typedef struct {
    const Binary **items;
    uint32_t count, capacity;
    const Binary *first_items[6];
    uint8_t flags; /* the lowest bit marks an error */
} BinariesOrError;

typedef struct {
    uint16_t image_kind, offload_kind;
    uint32_t flags;
    StringMap strings;
    void *buffer;
} ImageToWrite;

typedef void ReadContainer(BinariesOrError *result, BufferView file, OptionalIndex only);
typedef void WriteContainer(GrowingText *result, const ImageToWrite *images, size_t count);
typedef void WriteSymbols(const Text *names, size_t count, GrowingText *result);
typedef void *MakeBuffer(const char *data, size_t size, const char *name, int is_terminated);

static void *llvm;

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "llvm-container: %s\n", complaint);
        exit(1);
    }
}

static void *llvm_function(const char *name)
{
    void *function = dlsym(llvm, name);
    require(function, dlerror());
    return function;
}

static Text read_file(const char *path)
{
    static _Alignas(uint64_t) char content[FILE_LIMIT];
    FILE *file = fopen(path, "rbe");
    require(file, "cannot open the container");
    size_t size = fread(content, 1, sizeof content, file);
    require(feof(file), "cannot read the whole container");
    fclose(file);
    return (Text){ content, size };
}

static void write_file(const char *directory, const char *name, Text content)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "wbe");
    require(file, "cannot create a file");
    require(fwrite(content.data, 1, content.size, file) == content.size, "cannot write a file");
    require(fclose(file) == 0, "cannot write a file");
}

static Text string_of(const Binary *binary, const char *key)
{
    for (uint32_t i = 0; i < binary->strings.count; i++) {
        Text found = binary->strings.pairs[i].key;
        if (found.size == strlen(key) && memcmp(found.data, key, found.size) == 0)
            return binary->strings.pairs[i].value;
    }
    return (Text){ "", 0 };
}

static Text image_of(const Binary *binary)
{
    return (Text){ binary->start + binary->entry->image_offset, binary->entry->image_size };
}

/* LLVM's reader of this table is inline, so the names go to its writer, which must agree. */
static void print_symbols(Text table)
{
    const uint32_t *words = (const uint32_t *)table.data;
    require(table.size >= sizeof *words && (uintptr_t)words % sizeof *words == 0,
            "the symbols are no aligned table");
    uint32_t count = words[0];
    require(count <= ITEM_LIMIT, "there are too many symbols");
    Text names[ITEM_LIMIT];
    for (uint32_t i = 0; i < count; i++) {
        names[i] = (Text){ table.data + words[1 + 2 * i], words[2 + 2 * i] };
        printf(" %.*s", (int)names[i].size, names[i].data);
    }
    /* An empty one points just past itself. */
    GrowingText expected = { .data = (char *)(&expected + 1) };
    WriteSymbols *write_symbols = llvm_function(SYMBOL_WRITER);
    write_symbols(names, count, &expected);
    require(expected.size == table.size && memcmp(expected.data, table.data, table.size) == 0,
            "LLVM writes another table for these symbols");
}

static void print_entry(const Binary *binary)
{
    Text triple = string_of(binary, "triple");
    Text arch = string_of(binary, "arch");
    printf("image=%u offload=%u triple=%.*s arch=%.*s", binary->entry->image_kind,
           binary->entry->offload_kind, (int)triple.size, triple.data, (int)arch.size, arch.data);
    print_symbols(string_of(binary, "symbols"));
    putchar('\n');
}

static Text rewrite(const BinariesOrError *binaries)
{
    MakeBuffer *make_buffer = llvm_function("LLVMCreateMemoryBufferWithMemoryRange");
    ImageToWrite images[ITEM_LIMIT];
    require(binaries->count <= ITEM_LIMIT, "there are too many images");
    for (uint32_t i = 0; i < binaries->count; i++) {
        const Binary *binary = binaries->items[i];
        Text image = image_of(binary);
        images[i] = (ImageToWrite){ .image_kind = binary->entry->image_kind,
                                    .offload_kind = binary->entry->offload_kind,
                                    .flags = binary->entry->flags,
                                    .strings = binary->strings,
                                    .buffer = make_buffer(image.data, image.size, "", false) };
    }
    GrowingText written;
    WriteContainer *write_container = llvm_function(WRITER);
    write_container(&written, images, binaries->count);
    return (Text){ written.data, written.size };
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: llvm-container LIBLLVM FILE FOLDER");
    llvm = dlopen(argv[1], RTLD_LAZY);
    require(llvm, dlerror());
    BinariesOrError binaries;
    ReadContainer *read_container = llvm_function(READER);
    read_container(&binaries, (BufferView){ read_file(argv[2]), { "", 0 } }, (OptionalIndex){ 0 });
    require(!(binaries.flags & 1), "LLVM refuses the container");
    for (uint32_t i = 0; i < binaries.count; i++) {
        char name[32];
        snprintf(name, sizeof name, "image%u", i);
        print_entry(binaries.items[i]);
        write_file(argv[3], name, image_of(binaries.items[i]));
    }
    write_file(argv[3], "rewritten", rewrite(&binaries));
    return 0;
}
