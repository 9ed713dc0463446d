/* The daemon has already chosen each definition, but LLVM's C API can only link whole modules. So
 * each module is loaded lazily, and its linkages are rewritten to make the linker agree: chosen
 * definitions become external unless they are local, and all others private, which it takes only
 * if they are used. Importing that into an empty module keeps only the chosen ones, and
 * those parts are merged. The body of a function that was not chosen is never read from bitcode. */
#include "daemon/engine/image_build.h"

#include "base/files.h"
#include "daemon/engine/backend.h"
#include "daemon/engine/post_link/steps.h"
#include "daemon/engine/sycl.h"
#include <assert.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>

static void set_target(const Image *image, LLVMModuleRef module)
{
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(image->machine);
    LLVMSetTarget(module, image->recipe->triple);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
}

static LLVMModuleRef new_module(const Image *image)
{
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("image", image->ir->context);
    set_target(image, module);
    return module;
}

static bool merge(Image *image, LLVMModuleRef into, LLVMModuleRef from, Error *err)
{
    if (LLVMLinkModules2(into, from))
        return ir_fail(image->ir, "the modules do not link", err);
    return true;
}

bool image_import(Image *image, LLVMModuleRef source, LLVMModuleRef *imported, Error *err)
{
    set_target(image, source);
    *imported = new_module(image);
    return merge(image, *imported, source, err);
}

/* The C API cannot drop a body, so a declaration takes over the name and the uses. */
static void replace_by_declaration(Image *image, LLVMModuleRef module, LLVMValueRef definition)
{
    const char *name = text_copy(image->arena, ir_name(definition));
    ir_rename(definition, "");
    LLVMTypeRef type = LLVMGlobalGetValueType(definition);
    unsigned address_space = LLVMGetPointerAddressSpace(LLVMTypeOf(definition));
    LLVMValueRef declaration;
    if (LLVMGetTypeKind(type) == LLVMFunctionTypeKind)
        declaration = LLVMAddFunction(module, name, type);
    else
        declaration = LLVMAddGlobalInAddressSpace(module, type, name, address_space);
    LLVMReplaceAllUsesWith(definition, declaration);
}

static void apply_role(Image *image, LLVMModuleRef module, LLVMValueRef global, Role role)
{
    if (LLVMIsDeclaration(global))
        return;
    if (LLVMGetLinkage(global) == LLVMAppendingLinkage) {
        LLVMDeleteGlobal(global);
        return;
    }
    if (LLVMIsAGlobalObject(global))
        LLVMSetComdat(global, NULL);
    if (role == ROLE_ELSEWHERE)
        replace_by_declaration(image, module, global);
    if (role == ROLE_ROOT)
        map_put(&image->is_root, text_copy(image->arena, ir_name(global)), image);
    /* The linker takes every external definition, and a private one only when it is used. */
    if (role == ROLE_UNUSED || role == ROLE_ELSEWHERE)
        LLVMSetLinkage(global, LLVMPrivateLinkage);
    else if (role == ROLE_ROOT || !ir_is_local(global))
        LLVMSetLinkage(global, LLVMExternalLinkage);
}

static bool load_chosen(Image *image, const char *path, size_t position, LLVMModuleRef *result,
                        Error *err)
{
    LLVMModuleRef module = position == 0 ? image->first_module : NULL;
    if (!module && !ir_load_file(image->ir, path, true, &module, err))
        return false;
    Values globals = ir_globals(image->arena, module);
    bool is_for_jit = text_starts_with(LLVMGetTarget(module), "spir64-");
    Role *roles = arena_array(image->arena, Role, globals.count);
    ProtobufCBinaryData chosen = image->recipe->choices[position];
    for (size_t i = 0; i < chosen.len / sizeof(Choice); i++) {
        const Choice *choice = (const Choice *)chosen.data + i;
        if (choice->symbol >= globals.count
            || strlen(ir_name(globals.items[choice->symbol])) != choice->name_size)
            return fail(err, ERR_SYSTEM, "a module does not match its summary");
        roles[choice->symbol] = choice->role;
        image->has_jit_only_code |= is_for_jit && choice->role == ROLE_ROOT;
        image->is_for_translator |= choice->role == ROLE_ROOT && sycl_is_for_translator(module);
    }
    for (size_t i = 0; i < globals.count; i++)
        apply_role(image, module, globals.items[i], roles[i]);
    return image_import(image, module, result, err);
}

/* By halves, because each call of the linker first scans the whole destination. */
static bool link_range(Image *image, const Strings *paths, size_t first, size_t count,
                       LLVMModuleRef *result, Error *err)
{
    if (count == 1)
        return load_chosen(image, paths->items[first], first, result, err);
    LLVMModuleRef rest;
    return link_range(image, paths, first, count / 2, result, err)
        && link_range(image, paths, first + count / 2, count - count / 2, &rest, err)
        && merge(image, *result, rest, err);
}

/* Sets image->module and its roots. `paths` has a file for each of the recipe's modules. */
static bool image_link(Image *image, const Strings *paths, Error *err)
{
    assert(paths->count == image->recipe->n_choices);
    if (paths->count)
        return link_range(image, paths, 0, paths->count, &image->module, err);
    image->module = new_module(image);
    return true;
}

static bool post_link(Image *image, Error *err)
{
    step_entry_points(image);
    step_internalise(image);
    if (!step_dead_code(image, err) || !step_properties(image, err))
        return false;
    step_accuracy_builtins(image);
    step_builtin_variables(image);
    return step_stable_names(image, err);
}

static bool produce(Image *image, const Strings *modules, Bytes *product, Error *err)
{
    Product wanted = image->recipe->product;
    if (wanted == PRODUCT_CODE_FROM_BITCODE)
        return ir_load_file(image->ir, modules->items[0], false, &image->module, err)
            && backend_emit(image, product, err);
    if (!image_link(image, modules, err))
        return false;
    if (wanted == PRODUCT_LINKED_TEXT) {
        *product = bytes_of(ir_text(image->arena, image->module));
        return true;
    }
    if (!post_link(image, err))
        return false;
    if (wanted == PRODUCT_BITCODE) {
        *product = ir_bitcode(image->arena, image->module);
        return true;
    }
    return backend_emit(image, product, err);
}

bool image_build(Ir *ir, const EngineJob *job, LLVMModuleRef first_module, ImageReport *report,
                 Error *err)
{
    Arena *arena = ir->arena;
    Image image = { .ir = ir,
                    .arena = arena,
                    .recipe = job->recipe,
                    .report = { PROTOBUF_BASE(image_report) },
                    .first_module = first_module,
                    .is_root.arena = arena,
                    .properties.arena = arena };
    Bytes product;
    if (!backend_start(&image, err)
        || !produce(&image, &protobuf_strings(job, modules), &product, err))
        return false;
    *report = image.report;
    report->warnings = buffer_text(&ir->warnings);
    report->properties = properties_format(&image.properties);
    if (!file_write(job->output, product))
        return fail_errno(err, ERR_SYSTEM, "cannot write %s", job->output);
    return true;
}
