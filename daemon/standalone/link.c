/* The steps of a standalone link, from its options to its delivered output. The whole link is one
 * action, keyed by the options, the tools and the inputs' content, so only what that key needs is
 * done before the lookup. A miss goes through run_pipeline, whose costly steps are actions too.
 * Whatever names a path (a table, a dependency file, saved temporaries) is made afterwards, on
 * hits and misses alike. */
#include "daemon/standalone/link.h"

#include "daemon/action/execute.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/request/outcome.h"
#include "daemon/standalone/details.h"
#include "daemon/standalone/inputs.h"
#include "daemon/standalone/pack.h"
#include "daemon/standalone/target.h"

#include <unistd.h>

static const ActionKind link_kind = { .name = "link", .work = WORK_NESTED, .is_shared = true };

static bool is_container(OutputFormat format)
{
    return format == FORMAT_CONTAINER || format == FORMAT_CONTAINER_V2;
}

static bool plan_archs(Link *link, Error *err)
{
    LinkOptions *options = &link->options;
    if (*options->triple) {
        link->target = target_for_triple(options->triple);
        if (!link->target)
            return fail(err, ERR_INPUT, "cannot link for the triple '%s'; see syclink link --help",
                        options->triple);
    }
    if (!options->archs.count)
        vec_push(link->arena, &options->archs, "");
    if (!is_container(options->format) && options->archs.count > 1)
        return fail(err, ERR_INPUT, "only a container can hold more than one -arch");
    if (!link->target) {
        link->target = target_for_arch(options->archs.items[0]);
        if (link->target)
            options->triple = link->target->default_triple;
    }
    vec_each (name, &options->archs) {
        Arch arch = { .name = *name };
        /* With no hint, the inputs will tell which width of SPIR-V it is. */
        const Target *target = link->target ? link->target : &spirv64_target;
        if (!target->plan_arch(link->session, options, &arch, err))
            return false;
        vec_push(link->arena, &link->device.archs, arch);
        link->device.is_aot |= arch.job.tool != NULL;
    }
    return true;
}

static bool choose_spec_constants(Link *link, Error *err)
{
    LinkOptions *options = &link->options;
    if (options->spec_constants == SPEC_BY_ARCH)
        options->spec_constants = link->device.is_aot ? SPEC_EMULATION : SPEC_NATIVE;
    bool is_spirv = !link->target || !link->target->emits_for_each_arch;
    if (options->spec_constants == SPEC_NATIVE && !is_spirv)
        return fail(err, ERR_INPUT, "--spec-const=native needs SPIR-V");
    return true;
}

static bool plan_images(Link *link, Error *err)
{
    if (!link_load_modules(link, err))
        return false;
    const LinkOptions *options = &link->options;
    LinkTarget *device = &link->device;
    device->program.kept_symbols = options->kept_symbols;
    device->program.is_provided = options->allow_undefined ? NULL : link->target->provides;
    device->split = options->format == FORMAT_SPIRV ? SPLIT_NOT_EVEN_BY_DEMANDS : options->split;
    device->emits_for_each_arch = link->target->emits_for_each_arch;
    device->image_options.triple = target_emit_triple(link->target, link->triple);
    device->image_options.extensions = strings_join(link->arena, &options->extensions, ",");
    device->image_options.emulates_spec_constants = options->spec_constants == SPEC_EMULATION;
    vec_push(link->arena, &link->device_link.targets, device);
    return device_link_partition(&link->device_link, err);
}

static bool run_pipeline(Session *session, Action *action, Error *err)
{
    Link *link = action->context;
    bool ok = plan_images(link, err) && device_link_build(&link->device_link, err);
    action_absorb(session, action, &link->device_link.parts);
    return ok && link_pack(link, err);
}

static Digest link_key(const Link *link)
{
    Key key = action_key_start(link->session, &link_kind);
    key_own_code(&key);
    key_digest(&key, "engine", &link->device.image_options.engine->identity);
    key_strings(&key, "options", &link->options.keyed);
    if (link->options.split == SPLIT_PIECES) {
        const Setting *size = &link->session->settings.of[SETTING_PIECE_SIZE];
        key_number(&key, "piece size", size->number);
        key_number(&key, "weighs cost", settings_choose_piece_size(&link->session->settings));
        report_add_key_input(&link->session->report, "setting", "piece_size", size->text);
    }
    vec_each (arch, &link->device.archs)
        if (arch->job.tool)
            tool_job_add_to_key(&arch->job, &key);
    vec_each (input, &link->inputs) {
        outcome_add_input(link->session, input->file->path, &input->file->blob->id.digest);
        key_number(&key, "use", input->use);
        key_number(&key, "unpacked", input->needs_unpacking);
        key_number(&key, "archived", input->is_archived);
        key_digest(&key, "input", &input->file->blob->id.digest);
    }
    return key_finish(&key);
}

static void note_rebuilt_kernels(const Link *link)
{
    Strings kernels = { 0 };
    vec_each (image, &link->device.partitions)
        if (!(*image)->lowered->reused)
            strings_append(link->arena, &kernels, &(*image)->kernels);
    outcome_add_rebuilt(link->session, &kernels);
}

static bool build_output(Link *link, Error *err)
{
    link->whole =
        action_create(link->session, &link_kind, link->options.output, run_pipeline, link);
    link->whole->key = link_key(link);
    bool ok = action_perform(link->session, link->whole, err);
    session_print_transcript(link->session, link->whole->transcript);
    if (ok)
        note_rebuilt_kernels(link);
    return ok;
}

static bool write_details(Link *link, Error *err)
{
    const LinkOptions *options = &link->options;
    if (!options->save_temps && !options->dump_directory && !options->print_linked_module)
        return true;
    /* A hit skipped the steps that these need. Going through them now only finds more hits. */
    if (link->whole->reused) {
        if (!plan_images(link, err) || !device_link_build(&link->device_link, err))
            return false;
    }
    return link_write_details(link, err);
}

static bool deliver_output(Link *link, Error *err)
{
    if (link->options.format == FORMAT_TABLE)
        return link_deliver_table(link, err);
    return parts_deliver(link->session, &link->whole->outputs, link->options.output, err);
}

static bool perform(Link *link, Error *err)
{
    vec_each (option, &link->options.keyed)
        report_add_key_input(&link->session->report, "option", *option, "");
    if (!link->options.dry_run)
        outcome_begin(link->session, link->options.output);
    if (!plan_archs(link, err) || !choose_spec_constants(link, err)
        || !engine_identify(link->session, &link->device.image_options.engine, err)
        || !link_find_inputs(link, err))
        return false;
    if (link->options.dry_run) {
        if (!plan_images(link, err))
            return false;
        link_print_steps(link);
        return link_print_module(link, err);
    }
    if (!build_output(link, err) || !write_details(link, err))
        return false;
    if (link->options.verbose)
        link_print_steps(link);
    return link_write_dependencies(link, err) && deliver_output(link, err);
}

bool link_command(Session *session, Error *err)
{
    Link link = { .session = session,
                  .arena = session->arena,
                  .device = { .program.arena = session->arena, .uses_engine = true },
                  .device_link = { .session = session, .form = FORM_IMAGES } };
    session->input_limit = UINT64_C(4) << 30;
    session->runs_wrappers = true;
    if (!link_options_parse(&session->args, link.arena, &link.options, err))
        return outcome_record(session, false, err);
    if (link.options.help) {
        session_print(session, STDOUT_FILENO, "%s", link_options_help(link.arena));
        return true;
    }
    if (link.options.version) {
        session_print(session, STDOUT_FILENO, "syclink %s\n", syclink_version);
        return true;
    }
    bool ok = perform(&link, err);
    if (link.options.dry_run)
        return ok;
    return outcome_record(session, ok, err);
}
