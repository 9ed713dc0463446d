/* Each stage is keyed by the bytes that the one before it made, so work stops at the first result
 * that an edit has not changed. */
#include "daemon/standalone/images.h"

#include "daemon/action/queue.h"
#include "daemon/program/image_job.h"
#include "daemon/standalone/target.h"
#include "daemon/targets/aot_job.h"

static ImageOptions image_options(const Link *link)
{
    return (ImageOptions){ .engine = link->engine,
                           .triple = target_emit_triple(link->target, link->triple),
                           .extensions = strings_join(link->arena, &link->options.extensions, ","),
                           .emulates_spec_constants =
                               link->options.spec_constants == SPEC_EMULATION,
                           .is_aot = link->is_aot,
                           .splits_by_kernel = link->options.split == SPLIT_KERNEL };
}

Action *link_image_action(Link *link, const Closure *closure, const char *label, Product product)
{
    ImageOptions options = image_options(link);
    return image_action(link->session, &options, closure, label, product);
}

static bool perform_parts(Link *link, const Actions *actions, Error *err)
{
    bool ok = actions_perform(link->session, actions, err);
    action_absorb(link->session, link->whole, actions);
    return ok;
}

/* Architectures share one SPIR-V image, or else the bitcode from which each is emitted. */
bool link_emit_images(Link *link, Error *err)
{
    bool for_each_arch = link->target->emits_for_each_arch;
    ImageOptions options = image_options(link);
    Actions lowerings = { 0 }, emits = { 0 };
    vec_each (image, &link->images) {
        image->lowered = image_action(link->session, &options, &image->closure, image->label,
                                      for_each_arch ? PRODUCT_BITCODE : PRODUCT_CODE);
        vec_push(link->arena, &lowerings, image->lowered);
    }
    if (!perform_parts(link, &lowerings, err))
        return false;
    vec_each (image, &link->images)
        vec_each (arch, &link->archs) {
            Action *emit = image->lowered;
            if (for_each_arch) {
                emit = image_emit_action(link->session, &options, &image->closure, image->lowered,
                                         arch->name);
                vec_push(link->arena, &emits, emit);
            }
            vec_push(link->arena, &image->emits, emit);
        }
    return perform_parts(link, &emits, err);
}

static Action *compile_action(Link *link, const LinkedImage *image, size_t position)
{
    const Arch *arch = &link->archs.items[position];
    if (!arch->job.tool)
        return NULL;
    ToolJob job = tool_job_copy(link->session, &arch->job);
    tool_job_add_input(link->session, &job, arch->code_name,
                       image->emits.items[position]->outputs.items[0]);
    return aot_job_action(link->session, image->label, &job);
}

bool link_compile_images(Link *link, Error *err)
{
    Actions actions = { 0 };
    vec_each (image, &link->images)
        for (size_t arch = 0; arch < link->archs.count; arch++) {
            Action *action = compile_action(link, image, arch);
            vec_push(link->arena, &image->aot, action);
            if (action)
                vec_push(link->arena, &actions, action);
        }
    return perform_parts(link, &actions, err);
}

Blob *link_binary(const Link *link, const LinkedImage *image, size_t arch)
{
    const Action *compile = image->aot.items[arch];
    if (compile)
        return tool_job_required_output(link->session, compile);
    return image->emits.items[arch]->outputs.items[0];
}

const char *link_properties(const LinkedImage *image)
{
    return image_properties(image->lowered);
}
