/* Each stage is keyed by the bytes that the one before it made, so work stops at the first result
 * that an edit has not changed. */
#include "daemon/link/images.h"

#include "base/files.h"
#include "daemon/action/queue.h"
#include "daemon/targets/aot_job.h"
#include "proto/engine/properties.h"

static ImageOptions options_of(const LinkTarget *target)
{
    ImageOptions options = target->image_options;
    options.is_aot = target->is_aot;
    options.splits_by_kernel = target->split == SPLIT_KERNEL;
    options.has_fallback = target->vendor != NULL;
    return options;
}

Action *images_action(Session *session, const LinkTarget *target, const Closure *closure,
                      const char *label, Product product)
{
    ImageOptions options = options_of(target);
    return image_action(session, &options, closure, label, product);
}

/* Architectures share one SPIR-V image, or else the bitcode from which each is emitted. */
Action *images_lowering(Session *session, const LinkTarget *target, const Partition *partition)
{
    return images_action(session, target, &partition->closure, partition->label,
                         target->emits_for_each_arch ? PRODUCT_BITCODE : PRODUCT_CODE);
}

/* False if the engine has refused none since the last call. */
static bool note_refusals(const Partitions *partitions)
{
    bool has_any = false;
    vec_each (partition, partitions)
        if (!(*partition)->refusal && image_refusal((*partition)->lowered)) {
            (*partition)->refusal = image_refusal((*partition)->lowered);
            has_any = true;
        }
    return has_any;
}

/* The queue stops at a failure, so after a refusal it is started again with what is left. */
static bool lower(Session *session, const LinkTarget *target, const Partitions *partitions,
                  Error *err)
{
    do {
        Actions left = { 0 };
        vec_each (partition, partitions)
            if (!(*partition)->refusal && !(*partition)->lowered->outputs.count)
                vec_push(session->arena, &left, (*partition)->lowered);
        if (actions_perform(session, &left, err))
            return true;
    } while (target->vendor && note_refusals(partitions));
    return false;
}

static Action *add_emit(Session *session, const LinkTarget *target, Partition *partition,
                        size_t arch)
{
    ImageOptions options = options_of(target);
    Action *emit = NULL;
    if (target->emits_for_each_arch)
        emit = image_emit_action(session, &options, &partition->closure, partition->lowered,
                                 target->archs.items[arch].name);
    vec_push(session->arena, &partition->emits, emit ? emit : partition->lowered);
    return emit;
}

static Action *add_aot(Session *session, const LinkTarget *target, Partition *partition,
                       size_t position)
{
    const Arch *arch = &target->archs.items[position];
    Action *aot = NULL;
    if (arch->job.tool) {
        ToolJob job = tool_job_copy(session, &arch->job);
        tool_job_add_input(session, &job, arch->code_name,
                           partition->emits.items[position]->outputs.items[0]);
        aot = aot_job_action(session, partition->label, &job);
    }
    vec_push(session->arena, &partition->aot, aot);
    return aot;
}

/* Gives a partition its action for one architecture. Returns it if it is yet to be performed. */
typedef Action *AddStage(Session *session, const LinkTarget *target, Partition *partition,
                         size_t arch);

static bool run_stage(Session *session, const LinkTarget *target, const Partitions *partitions,
                      AddStage *add, Actions *parts, Error *err)
{
    Actions actions = { 0 };
    vec_each (partition, partitions)
        for (size_t arch = 0; !(*partition)->refusal && arch < target->archs.count; arch++) {
            Action *action = add(session, target, *partition, arch);
            if (!action)
                continue;
            vec_push(session->arena, &actions, action);
            vec_push(session->arena, parts, action);
        }
    return actions_perform(session, &actions, err);
}

bool images_build(Session *session, const LinkTarget *target, const Partitions *partitions,
                  Actions *parts, Error *err)
{
    bool is_lowered = lower(session, target, partitions, err);
    vec_each (partition, partitions)
        if (!(*partition)->refusal)
            vec_push(session->arena, parts, (*partition)->lowered);
    return is_lowered && run_stage(session, target, partitions, add_emit, parts, err)
        && run_stage(session, target, partitions, add_aot, parts, err);
}

Blob *image_binary(Session *session, const Partition *partition, size_t arch)
{
    const Action *aot = partition->aot.items[arch];
    if (aot)
        return tool_job_required_output(session, aot);
    return partition->emits.items[arch]->outputs.items[0];
}

/* The runtime chooses among the images of named devices, and checks ranges, by these marks. */
const char *image_property_text(Arena *arena, const LinkTarget *target, const Partition *partition)
{
    const char *text = image_properties(partition->lowered);
    Properties marked = { .arena = arena };
    if ((!target->named_device && !target->id_range) || !properties_parse(text, &marked))
        return text;
    if (target->named_device)
        properties_add_bytes(&marked, SET_REQUIREMENTS, PROPERTY_COMPILE_TARGET,
                             bytes_of(target->named_device));
    if (target->id_range)
        properties_add_number(&marked, SET_MISC, "idQueriesRange", target->id_range);
    return properties_format(&marked);
}

static Value *text_value(Session *session, const char *text, const char *extension)
{
    return value_of_blob(session->arena, blob_from_bytes(session, bytes_of(text)), extension);
}

Row image_table_row(Session *session, const LinkTarget *target, const Partition *partition)
{
    Arena *arena = session->arena;
    const char *binary_name = target->archs.items[0].job.required_output;
    const char *symbols = strings_join(arena, &partition->kernels, "\n");
    Row row = { 0 };
    vec_push(arena, &row,
             value_of_blob(arena, image_binary(session, partition, 0),
                           binary_name ? path_extension(binary_name) : ".spv"));
    vec_push(arena, &row,
             text_value(session, image_property_text(arena, target, partition), ".prop"));
    vec_push(arena, &row,
             text_value(session, *symbols ? text_format(arena, "%s\n", symbols) : "", ".sym"));
    return row;
}
