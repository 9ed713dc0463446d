#include "daemon/link/device_link.h"

#include "base/files.h"
#include "base/magic.h"
#include "daemon/action/queue.h"
#include "daemon/exec/engine_pool.h"
#include "daemon/graph/graph_action.h"
#include "daemon/link/batches.h"
#include "daemon/link/images.h"
#include "daemon/link/partitions.h"
#include "daemon/link/unreadable.h"
#include "daemon/link/vendor_build.h"
#include "daemon/link/vendor_jobs.h"
#include "daemon/program/mode_note.h"
#include "daemon/program/summarise.h"

#include <assert.h>

/* `syclink link` has had to summarise its modules already, to learn their target. */
static bool summarise(Session *session, LinkTarget *target, Error *err)
{
    const Tool **engine = &target->image_options.engine;
    Modules modules = { 0 };
    vec_each (module, &target->program.modules) {
        if ((*module)->summary.triple)
            continue;
        (*module)->wants_symbol_hashes = (*module)->is_users_code && target_cuts_files(target);
        vec_push(session->arena, &modules, *module);
    }
    if ((!*engine && !engine_identify(session, engine, err))
        || !program_summarise(session, *engine, &modules, err))
        return false;
    return !target->vendor
        || summarise_unreadable(session, target->vendor->link.prepared.tool, &modules, err);
}

static void suit_vendor_target(const DeviceLink *link, LinkTarget *target)
{
    Session *session = link->session;
    target->why_whole = link->why_whole;
    const char *obstacle =
        link->offers_to_engine ? vendor_jobs_offer_to_engine(session, target) : NULL;
    if (obstacle)
        report_add_remark(&session->report,
                          text_format(session->arena,
                                      "The engine left a target to the vendor's tools: %s",
                                      obstacle));
}

bool device_link_partition(DeviceLink *link, Error *err)
{
    Session *session = link->session;
    if (link->form == FORM_OBJECTS)
        report_add_key_input(&session->report, "setting", "piece_size",
                             session->settings.of[SETTING_PIECE_SIZE].text);
    vec_each (target, &link->targets) {
        assert((*target)->vendor || (*target)->uses_engine);
        if ((*target)->vendor)
            suit_vendor_target(link, *target);
        const char *remark = partitions_choose_size(*target, &session->settings);
        if (remark)
            report_add_remark(&session->report, remark);
        if (!summarise(session, *target, err) || !partitions_find(*target, err))
            return false;
    }
    return true;
}

static bool build_images(DeviceLink *link, Error *err)
{
    vec_each (target, &link->targets) {
        vec_each (partition, &(*target)->partitions)
            (*partition)->lowered = images_lowering(link->session, *target, *partition);
        if (!images_build(link->session, *target, &(*target)->partitions, &link->parts, err))
            return false;
    }
    return true;
}

/* One for each partition, or with the engine one for each batch of them. */
static Actions object_actions(Session *session, LinkTarget *target)
{
    vendor_build_add_actions(session, target);
    if (target->uses_engine)
        return batches_create(session, target);
    Actions actions = { 0 };
    vec_each (partition, &target->partitions)
        vec_push(session->arena, &actions, (*partition)->by_vendor);
    return actions;
}

static bool take_objects(Session *session, LinkTarget *target, const Actions *actions, Error *err)
{
    vec_each (action, actions) {
        bool ok = target->uses_engine
                    ? batch_results(session, *action, &target->objects, err)
                    : graph_action_results(session, *action, &target->objects, err);
        if (!ok)
            return false;
    }
    return true;
}

static bool add_mode_note(DeviceLink *link, Error *err)
{
    Session *session = link->session;
    vec_each (target, &link->targets) {
        Row *objects = &(*target)->objects;
        if (!objects->count)
            continue;
        AUTO_UNMAP Bytes first = { 0 };
        if (!blob_map(session, objects->items[0]->blob, &first, err))
            return false;
        /* With LTO the wrapped images stay bitcode. */
        if (!bytes_start_with(first, ELF_MAGIC))
            continue;
        Bytes note = mode_note_object(
            session->arena, link->offers_to_engine ? MODE_NATIVE : MODE_INCREMENTAL, first);
        vec_push(session->arena, objects,
                 value_of_blob(session->arena, blob_from_bytes(session, note), ".o"));
        break;
    }
    return true;
}

/* The partitions of all targets share one queue. */
static bool build_objects(DeviceLink *link, Error *err)
{
    Session *session = link->session;
    Actions *actions = arena_array(session->arena, Actions, link->targets.count);
    for (size_t i = 0; i < link->targets.count; i++) {
        actions[i] = object_actions(session, link->targets.items[i]);
        vec_each (action, &actions[i])
            vec_push(session->arena, &link->parts, *action);
    }
    if (!actions_perform(session, &link->parts, err))
        return false;
    for (size_t i = 0; i < link->targets.count; i++)
        if (!take_objects(session, link->targets.items[i], &actions[i], err))
            return false;
    return add_mode_note(link, err);
}

bool device_link_build(DeviceLink *link, Error *err)
{
    return link->form == FORM_IMAGES ? build_images(link, err) : build_objects(link, err);
}

bool device_link_falls_back(Session *session, const Error *err)
{
    if (err->kind != ERR_INPUT)
        return false;
    report_add_remark(&session->report,
                      text_format(session->arena, "Linked in exact mode: %s", err->message));
    return true;
}
