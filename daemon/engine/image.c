#include "daemon/engine/image.h"

#include "base/files.h"
#include "daemon/engine/backend.h"

static bool produce(Image *image, Bytes *product, Error *err)
{
    if (image->recipe->product == PRODUCT_LINKED_TEXT) {
        *product = bytes_of(ir_text(image->arena, image->module));
        return true;
    }
    if (!image_post_link(image, err))
        return false;
    if (image->recipe->product == PRODUCT_CODE)
        return backend_emit(image, product, err);
    *product = ir_bitcode(image->arena, image->module);
    return true;
}

bool image_build(Ir *ir, const ImageRecipe *recipe, const ImageFiles *files, ImageReport *report,
                 Error *err)
{
    Image image = { .ir = ir, .arena = ir->arena, .recipe = recipe, .is_root.arena = ir->arena };
    Bytes product;
    if (!backend_start(&image, err) || !image_link(&image, &files->modules, err)
        || !produce(&image, &product, err))
        return false;
    *report = image.report;
    report->warnings = buffer_text(&ir->warnings);
    return file_write(files->output, product)
        || fail_errno(err, ERR_SYSTEM, "cannot write %s", files->output);
}
