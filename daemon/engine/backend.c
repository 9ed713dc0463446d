#include "daemon/engine/backend.h"

#include "proto/engine/targets.h"

#include "base/files.h"
#include <llvm-c/Target.h>
#include <unistd.h>

enum { CAPTURE_LIMIT = 2048 };

void stderr_capture_start(void)
{
    AUTO_CLOSE int file = fd_from_bytes(bytes_of(""));
    if (file >= 0)
        dup2(file, STDERR_FILENO);
}

const char *stderr_capture_take(Arena *arena)
{
    char *text = arena_alloc(arena, 1, CAPTURE_LIMIT + 1);
    ssize_t size = pread(STDERR_FILENO, text, CAPTURE_LIMIT, 0);
    if (size > 0 && text[size - 1] == '\n')
        text[size - 1] = '\0';
    if (size > 0)
        stderr_capture_start();
    return text;
}

#define WITH_PARSER(llvm) LLVMInitialize##llvm##AsmParser();
#define WITHOUT_PARSER(llvm)

void backends_initialise(void)
{
#define X(name, llvm, convention, emits, parser)                                                   \
    LLVMInitialize##llvm##TargetInfo();                                                            \
    LLVMInitialize##llvm##Target();                                                                \
    LLVMInitialize##llvm##TargetMC();                                                              \
    LLVMInitialize##llvm##AsmPrinter();                                                            \
    parser(llvm)
    TARGETS(X)
#undef X
}

/* Nothing optimises NVIDIA's PTX or AMD's machine code later, so it happens here. The link's -arch
 * decides, not what each input or library was compiled for. */
static bool prepare_for_gpu(Image *image, Error *err)
{
    static const char *const attributes[] = { "target-cpu", "target-features" };
    ir_each_function (function, image->module)
        for (size_t i = 0; i < COUNT_OF(attributes); i++)
            LLVMRemoveStringAttributeAtIndex(function,
                                             (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                             attributes[i], (unsigned)strlen(attributes[i]));
    return ir_run_passes(image->module, "default<O3>", image->machine, err);
}

static const Backend assembly_backend = { LLVMAssemblyFile, LLVMCodeGenLevelDefault, NULL,
                                          prepare_for_gpu, NULL };
static const Backend object_backend = { LLVMObjectFile, LLVMCodeGenLevelDefault, NULL,
                                        prepare_for_gpu, NULL };

const Backend *backend_for(const char *triple)
{
#define X(name, llvm, convention, emits, parser) { #name, &emits##_backend },
    static const struct {
        const char *prefix;
        const Backend *backend;
    } rows[] = { TARGETS(X) };
#undef X
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_starts_with(triple, rows[i].prefix))
            return rows[i].backend;
    return NULL;
}

bool backend_start(Image *image, Error *err)
{
    const char *triple = image->recipe->triple;
    image->backend = backend_for(triple);
    LLVMTargetRef target;
    if (!image->backend || LLVMGetTargetFromTriple(triple, &target, NULL))
        return fail(err, ERR_INPUT, "LLVM cannot generate code for %s", triple);
    if (image->backend->configure && !image->backend->configure(image, err))
        return false;
    const char *processor = image->recipe->processor;
    image->machine = LLVMCreateTargetMachine(target, triple, processor, "", image->backend->level,
                                             LLVMRelocPIC, LLVMCodeModelDefault);
    /* LLVM only prints this, and goes on with a generic processor. */
    const char *complaint = stderr_capture_take(image->arena);
    if (strstr(complaint, "not a recognized processor"))
        return fail(err, ERR_INPUT, "unknown architecture '%s'", processor);
    return true;
}

bool backend_emit(Image *image, Bytes *code, Error *err)
{
    char *message;
    LLVMMemoryBufferRef buffer;
    if (!image->backend->prepare(image, err) || !ir_verify(image->module, err))
        return false;
    if (LLVMTargetMachineEmitToMemoryBuffer(image->machine, image->module,
                                            image->backend->file_type, &message, &buffer))
        return fail(err, ERR_INPUT, "%s", message);
    if (image->ir->errors.size)
        return ir_fail(image->ir, "the back end refused it", err);
    *code = (Bytes){ LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer) };
    if (image->backend->finish)
        return image->backend->finish(image, code, err);
    return true;
}
