#include "daemon/engine/ir.h"

#include "base/bitcode.h"
#include "base/files.h"
#include "base/magic.h"
#include "base/response_file.h"
#include "proto/engine/targets.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

/* Text IR takes this as its source name, so it must not be a path. */
#define BUFFER_NAME "line"

const char *ir_take_message(Arena *arena, char *message)
{
    const char *text = text_copy(arena, message ? message : "");
    LLVMDisposeMessage(message);
    return text;
}

static void collect_diagnostic(LLVMDiagnosticInfoRef info, void *context)
{
    Ir *ir = context;
    LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(info);
    const char *text = ir_take_message(ir->arena, LLVMGetDiagInfoDescription(info));
    if (severity == LLVMDSError)
        buffer_printf(&ir->errors, "%s%s", ir->errors.size ? "\n  " : "", text);
    else if (severity == LLVMDSWarning)
        buffer_printf(&ir->warnings, "syclink: warning: %s\n", text);
}

void ir_start(Ir *ir, Arena *arena)
{
    *ir = (Ir){ .arena = arena, .errors.arena = arena, .warnings.arena = arena };
    ir_restart(ir);
}

void ir_restart(Ir *ir)
{
    ir_end(ir);
    ir->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(ir->context, collect_diagnostic, ir);
}

void ir_end(Ir *ir)
{
    if (ir->context)
        LLVMContextDispose(ir->context);
    ir->context = NULL;
}

bool ir_fail(Ir *ir, const char *what, Error *err)
{
    return fail(err, ERR_INPUT, "%s: %s", what, buffer_text(&ir->errors));
}

static bool load_text(Ir *ir, Bytes content, LLVMModuleRef *module, Error *err)
{
    Bytes text = text_decode(ir->arena, content);
    if (memchr(text.data, '\0', text.size))
        return fail(err, ERR_INPUT, "it is not LLVM bitcode, text IR, an archive or an object");
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(text.data, text.size, BUFFER_NAME);
    char *message = NULL;
    bool ok = !LLVMParseIRInContext2(ir->context, buffer, module, &message);
    if (!ok)
        error_set(err, ERR_INPUT, "it is neither bitcode nor valid text IR: %.*s",
                  (int)strcspn(message, "\n"), message);
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(buffer);
    return ok;
}

/* LLVM reads all older bitcode, and much that is newer. So the version explains a failure, but
 * refuses nothing by itself. */
static bool fail_to_read(Arena *arena, Bytes content, const char *complaint, Error *err)
{
    if (bitcode_is_cut_short(content))
        return fail(err, ERR_INPUT, "its bitcode is damaged: the file is cut short");
    const char *producer = bitcode_producer(arena, content);
    unsigned major = bitcode_llvm_major(producer);
    if (major > LLVM_VERSION_MAJOR)
        return fail(err, ERR_INPUT,
                    "its bitcode is too new: LLVM %s wrote it, and syclink has LLVM %s: %s\n"
                    "  compile it with clang %d, or build syclink with LLVM %u",
                    text_after(producer, "LLVM"), LLVM_VERSION_STRING, complaint,
                    LLVM_VERSION_MAJOR, major);
    /* A vendor's version does not tell which LLVM it was built on. */
    if (!major && *producer)
        return fail(err, ERR_INPUT,
                    "its bitcode, from %s, is damaged or too new for syclink's LLVM %s: %s",
                    producer, LLVM_VERSION_STRING, complaint);
    return fail(err, ERR_INPUT, "its bitcode is damaged: %s", complaint);
}

bool ir_load(Ir *ir, Bytes content, bool lazily, LLVMModuleRef *module, Error *err)
{
    if (!is_bitcode(content))
        return load_text(ir, content, module, err);
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(content.data, content.size, BUFFER_NAME, false);
    bool failed;
    if (lazily) {
        /* The module takes the buffer over. */
        failed = LLVMGetBitcodeModuleInContext2(ir->context, buffer, module);
    } else {
        failed = LLVMParseBitcodeInContext2(ir->context, buffer, module);
        LLVMDisposeMemoryBuffer(buffer);
    }
    if (failed)
        return fail_to_read(ir->arena, content, buffer_text(&ir->errors), err);
    /* Newer bitcode can parse, and yet break a rule that its own LLVM has dropped. */
    Error invalid;
    if (!lazily && bitcode_llvm_major(bitcode_producer(ir->arena, content)) > LLVM_VERSION_MAJOR
        && !ir_verify(*module, &invalid))
        return fail_to_read(ir->arena, content, invalid.message, err);
    return true;
}

bool ir_load_file(Ir *ir, const char *path, bool lazily, LLVMModuleRef *module, Error *err)
{
    Bytes content;
    if (!file_map(path, &content))
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    bool ok = ir_load(ir, content, lazily, module, err);
    /* A lazy module keeps reading the mapping, and its process ends with the job. */
    if (!lazily)
        file_unmap(&content);
    return ok;
}

bool ir_verify(LLVMModuleRef module, Error *err)
{
    char *message = NULL;
    bool ok = !LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    if (!ok)
        error_set(err, ERR_INPUT, "its IR is invalid: %.*s", (int)strcspn(message, "\n"), message);
    LLVMDisposeMessage(message);
    return ok;
}

bool ir_run_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine,
                   Error *err)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, passes, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    error_set(err, ERR_INPUT, "%s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

Bytes ir_bitcode(Arena *arena, LLVMModuleRef module)
{
    LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(module);
    size_t size = LLVMGetBufferSize(buffer);
    Bytes bitcode = { arena_copy(arena, LLVMGetBufferStart(buffer), size), size };
    LLVMDisposeMemoryBuffer(buffer);
    return bitcode;
}

const char *ir_text(Arena *arena, LLVMModuleRef module)
{
    return ir_take_message(arena, LLVMPrintModuleToString(module));
}

Values ir_globals(Arena *arena, LLVMModuleRef module)
{
    Values globals = { 0 }, declared = { 0 };
    ir_each_function (function, module)
        vec_push(arena, LLVMIsDeclaration(function) ? &declared : &globals, function);
    for (LLVMValueRef value = LLVMGetFirstGlobal(module); value; value = LLVMGetNextGlobal(value))
        vec_push(arena, &globals, value);
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module); alias;
         alias = LLVMGetNextGlobalAlias(alias))
        vec_push(arena, &globals, alias);
    vec_each (function, &declared)
        vec_push(arena, &globals, *function);
    return globals;
}

Values ir_users(Arena *arena, LLVMValueRef value)
{
    Values users = { 0 };
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
        vec_push(arena, &users, LLVMGetUser(use));
    return users;
}

Values ir_arguments(Arena *arena, LLVMValueRef call)
{
    Values arguments = { 0 };
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        vec_push(arena, &arguments, LLVMGetOperand(call, i));
    return arguments;
}

Values ir_node_operands(Arena *arena, LLVMValueRef node)
{
    size_t count = node && LLVMIsAMDNode(node) ? LLVMGetMDNodeNumOperands(node) : 0;
    Values operands = { arena_array(arena, LLVMValueRef, count + 1), count, count + 1 };
    if (count)
        LLVMGetMDNodeOperands(node, operands.items);
    return operands;
}

const char *ir_node_name(Arena *arena, LLVMValueRef node)
{
    Values operands = ir_node_operands(arena, node);
    unsigned size;
    const char *name = operands.items[0] ? LLVMGetMDString(operands.items[0], &size) : NULL;
    return name ? arena_copy(arena, name, size) : NULL;
}

Values ir_named_metadata(Arena *arena, LLVMModuleRef module, const char *name)
{
    size_t count = LLVMGetNamedMetadataNumOperands(module, name);
    Values nodes = { arena_array(arena, LLVMValueRef, count + 1), count, count + 1 };
    LLVMGetNamedMetadataOperands(module, name, nodes.items);
    return nodes;
}

const char *ir_name(LLVMValueRef value)
{
    size_t size;
    const char *name = LLVMGetValueName2(value, &size);
    return size ? name : "";
}

void ir_rename(LLVMValueRef value, const char *name)
{
    LLVMSetValueName2(value, name, strlen(name));
}

const char *ir_attribute(Arena *arena, LLVMValueRef function, const char *name)
{
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(
        function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, name, (unsigned)strlen(name));
    if (!attribute)
        return NULL;
    unsigned size = 0;
    const char *value = LLVMGetStringAttributeValue(attribute, &size);
    return arena_copy(arena, value, size);
}

bool ir_is_kernel(LLVMValueRef value)
{
    unsigned convention = LLVMIsAFunction(value) ? LLVMGetFunctionCallConv(value) : LLVMCCallConv;
#define X(name, llvm, kernels, ...) LLVM##kernels##CallConv,
    static const LLVMCallConv conventions[] = { TARGETS(X) };
#undef X
    for (size_t i = 0; i < COUNT_OF(conventions); i++)
        if (convention == conventions[i])
            return true;
    return false;
}

bool ir_is_local(LLVMValueRef global)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

bool ir_is_state(LLVMValueRef global)
{
    enum { ADDRESS_SPACE_LOCAL = 3 };
    return LLVMIsAGlobalVariable(global) && !LLVMIsDeclaration(global)
        && !LLVMIsGlobalConstant(global) && LLVMGetLinkage(global) != LLVMAppendingLinkage
        && LLVMGetPointerAddressSpace(LLVMTypeOf(global)) != ADDRESS_SPACE_LOCAL;
}

unsigned ir_metadata_kind(LLVMValueRef holder, const char *name)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(holder));
    return LLVMGetMDKindIDInContext(context, name, (unsigned)strlen(name));
}

LLVMValueRef ir_metadata(LLVMValueRef global, const char *name)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(global));
    unsigned kind = ir_metadata_kind(global, name);
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    LLVMValueRef node = NULL;
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) == kind)
            node = LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, i));
    LLVMDisposeValueMetadataEntries(entries);
    return node;
}

LLVMOpcode ir_opcode(LLVMValueRef value)
{
    if (LLVMIsAInstruction(value))
        return LLVMGetInstructionOpcode(value);
    if (LLVMIsAConstantExpr(value))
        return LLVMGetConstOpcode(value);
    return LLVMUserOp1;
}

Values ir_calls(Arena *arena, LLVMValueRef function)
{
    Values calls = { 0 }, users = ir_users(arena, function);
    vec_each (user, &users)
        if (LLVMIsACallInst(*user) && LLVMGetCalledValue(*user) == function)
            vec_push(arena, &calls, *user);
    return calls;
}

bool ir_is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

LLVMTypeRef ir_element_type(LLVMTypeRef type)
{
    return ir_is_vector(type) ? LLVMGetElementType(type) : type;
}

void ir_replace(LLVMValueRef instruction, LLVMValueRef value)
{
    LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

LLVMValueRef ir_call_device_function(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                     LLVMTypeRef result, LLVMValueRef *arguments, unsigned count)
{
    LOCAL_ARENA(arena);
    LLVMTypeRef *parameters = arena_array(arena, LLVMTypeRef, count);
    for (unsigned i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    if (!function) {
        function = LLVMAddFunction(module, name, type);
        LLVMSetFunctionCallConv(function, LLVMSPIRFUNCCallConv);
    }
    LLVMValueRef call = LLVMBuildCall2(builder, type, function, arguments, count, "");
    LLVMSetInstructionCallConv(call, LLVMSPIRFUNCCallConv);
    return call;
}

void ir_release_builder(LLVMBuilderRef *builder)
{
    LLVMDisposeBuilder(*builder);
}
