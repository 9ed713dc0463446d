#include "daemon/engine/backend.h"

#include "daemon/engine/stderr_capture.h"
#include "proto/engine/targets.h"

#include <llvm-c/Target.h>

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
