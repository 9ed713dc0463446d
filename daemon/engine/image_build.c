#include "daemon/engine/image_build.h"

#include "base/files.h"
#include "daemon/engine/backend.h"
#include "daemon/engine/image_link.h"
#include "daemon/engine/post_link/steps.h"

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

bool image_build(Ir *ir, const ImageRecipe *recipe, const ImageFiles *files,
                 LLVMModuleRef first_module, ImageReport *report, Error *err)
{
    Arena *arena = ir->arena;
    Image image = { .ir = ir,
                    .arena = arena,
                    .recipe = recipe,
                    .first_module = first_module,
                    .is_root.arena = arena,
                    .properties.arena = arena };
    Bytes product;
    if (!backend_start(&image, err) || !produce(&image, &files->modules, &product, err))
        return false;
    *report = image.report;
    report->warnings = buffer_text(&ir->warnings);
    report->properties = properties_format(&image.properties);
    if (!file_write(files->output, product))
        return fail_errno(err, ERR_SYSTEM, "cannot write %s", files->output);
    return true;
}
