/* The small commands that report on the daemon and its store, and look after them. */
#include "daemon/commands/commands.h"

#include "base/clock.h"
#include "base/files.h"
#include "cache/store_upkeep.h"
#include "daemon/commands/build_report.h"
#include "daemon/compile/parked_compiles.h"
#include "daemon/program/kernel_names.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/activity.h"
#include "daemon/request/known_links.h"
#include "daemon/request/outcome.h"
#include "daemon/request/policy.h"
#include "daemon/request/printing.h"
#include "daemon/schedule/scheduler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Session *session;
    json_t *jobs;
    Buffer lines;
    const char *state_once_admitted;
} Listing;

static void list_job(void *context, const Ticket *ticket)
{
    Listing *listing = context;
    if (ticket->user != listing->session->user)
        return;
    const char *state = ticket->admitted_ns ? listing->state_once_admitted : "queued",
               *output = ticket->output;
    const char *kind = ticket->is_extra_pass ? "extra pass" : ticket->kind;
    double seconds = ticket->admitted_ns ? (double)(monotonic_ns() - ticket->admitted_ns) / 1e9 : 0;
    json_array_append_new(listing->jobs, json_pack("{ss ss so so sf}", "state", state, "kind", kind,
                                                   "label", json_text(ticket->label), "output",
                                                   json_text(output), "seconds", seconds));
    buffer_printf(
        &listing->lines, "  %-7s %6.1f s  %-8s %s, for %s\n", state, seconds, kind,
        kernel_label_among(&(KernelNames){ .arena = listing->session->arena }, ticket->label),
        *output ? output : "a shim");
}

bool status_command(Session *session, Error *err)
{
    static const char *const flags[] = { "--json", "--follow", NULL };
    if (!command_parse(session, (Syntax){ .flags = flags }, NULL, err))
        return false;
    const Services *services = session->services;
    SchedulerLoad load = scheduler_load(services->scheduler);
    Listing listing = { session, json_array(), { .arena = session->arena }, "running" };
    scheduler_each_ticket(services->scheduler, list_job, &listing);
    listing.state_once_admitted = "cluster";
    scheduler_each_ticket(services->cluster, list_job, &listing);
    size_t uploads = uploads_pending(services->remote_service->uploads);
    if (uploads)
        buffer_printf(&listing.lines, "Uploads: %zu waiting\n", uploads);
    ParkedLoad parked = parked_compiles_load(services->parked);
    if (parked.passes)
        buffer_printf(&listing.lines, "Parked: %u compilers, in %s\n", parked.passes,
                      text_of_size(session->arena, parked.memory));
    int uptime = (int)((monotonic_ns() - services->started_ns) / NS_PER_SECOND);
    bool as_json = command_has_flag(session, "--json");
    if (as_json)
        print_json(session,
                   json_pack("{ss sb si ss ss so so si si sI si si sO si si si sI}", "event",
                             "status", "running", true, "pid", getpid(), "version", syclink_version,
                             "build", syclink_build_id, "store",
                             json_text(services->locations.root), "socket",
                             json_text(services->locations.socket), "uptime_s", uptime, "job_limit",
                             load.job_limit, "memory_limit", (json_int_t)load.memory_limit,
                             "jobs_running", load.running, "jobs_queued", load.waiting, "jobs",
                             listing.jobs, "uploads_queued", (int)uploads, "jobs_joined",
                             flights_waiting(services->flights), "parked_passes", parked.passes,
                             "parked_memory", (json_int_t)parked.memory));
    else
        session_print(session, STDOUT_FILENO,
                      "syclinkd %s is running: pid %d, up %d s\nStore:  %s\nSocket: %s\nMemory: %s "
                      "of %s claimed\n"
                      "Jobs:   %u of %u running, %u queued\n%s",
                      syclink_version, getpid(), uptime, services->locations.root,
                      services->locations.socket, text_of_size(session->arena, load.memory_claimed),
                      text_of_size(session->arena, load.memory_limit), load.running, load.job_limit,
                      load.waiting, buffer_text(&listing.lines));
    json_decref(listing.jobs);
    return !command_has_flag(session, "--follow") || activity_follow(session, as_json, err);
}

bool flush_command(Session *session, Error *err)
{
    static const char *const flags[] = { "--strict", NULL };
    const char *losses;
    if (!command_parse(session, (Syntax){ .flags = flags }, NULL, err)
        || !uploads_flush(session, &losses, err))
        return false;
    if (losses && command_has_flag(session, "--strict"))
        return fail(err, ERR_INPUT, "%s", losses);
    if (losses)
        session_print(session, STDERR_FILENO, "syclink: warning: %s\n", losses);
    return true;
}

bool links_command(Session *session, Error *err)
{
    const Strings *args = &session->args;
    if (args->count != 1)
        return fail(err, ERR_INPUT, "usage: syclink watch BUILD_DIR");
    Arena *arena = session->arena;
    const char *directory = path_join(arena, session_tidy_path(session, args->items[0]), "");
    KnownLinks links = known_links_load(session);
    vec_each (link, &links) {
        const char *cwd = text_format(arena, "%s/", link->request.cwd);
        if (!text_starts_with(cwd, directory) && !text_starts_with(link->output, directory))
            continue;
        Speculation known = { PROTOBUF_BASE(speculation), .request = &link->request,
                              PROTOBUF_LIST(watched, link->inputs), .output = link->output };
        if (!peer_send(session->peer, message_of(arena, MSG_KNOWN_LINK, &known.base), err))
            return false;
    }
    return true;
}

bool summary_command(Session *session, Error *err)
{
    (void)err;
    Build build = build_of_client(session);
    session_print(session, STDERR_FILENO, "syclink: %s\n", build_summary(session->arena, &build));
    return true;
}

bool uncached_command(Session *session, Error *err)
{
    const Strings *args = &session->args;
    Counter reason = args->count == 4 ? counter_find(args->items[0]) : COUNTER_NONE;
    if (!counter_is_passthrough_reason(reason))
        return fail(err, ERR_INPUT,
                    "'uncached' takes a passthrough counter, an output, a reason and a time");
    /* A wrapper that clears the environment may have run syclink, unknown to the outer one. */
    if (known_link_is_since(session, args->items[1], strtoll(args->items[3], NULL, 10)))
        return true;
    outcome_begin(session, args->items[1]);
    error_pass_through(err, (int)reason, "%s", args->items[2]);
    return outcome_record_uncached(session, err);
}

static void print_stats_json(Session *session, const StoreStats *stats)
{
    json_t *object = json_object();
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++)
        json_object_set_new(object, counter_rows[counter].name,
                            json_integer((json_int_t)stats->counters[counter]));
    json_object_set_new(object, "store_bytes", json_integer((json_int_t)stats->bytes));
    json_object_set_new(object, "store_content_bytes",
                        json_integer((json_int_t)stats->content_bytes));
    json_object_set_new(object, "store_entries", json_integer((json_int_t)stats->entries));
    json_object_set_new(object, "store_max_bytes", json_integer((json_int_t)stats->max_size));
    print_json(session, object);
}

static void print_metric(Session *session, const char *name, const char *help, bool is_counter,
                         uint64_t value)
{
    name = text_format(session->arena, "syclink_%s%s", name, is_counter ? "_total" : "");
    session_print(session, STDOUT_FILENO, "# HELP %s %s\n# TYPE %s %s\n%s %" PRIu64 "\n", name,
                  help, name, is_counter ? "counter" : "gauge", name, value);
}

static void print_stats_prometheus(Session *session, const StoreStats *stats)
{
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++)
        print_metric(session, counter_rows[counter].name, counter_rows[counter].help, true,
                     stats->counters[counter]);
    print_metric(session, "store_bytes", "Size of the store on the disk", false, stats->bytes);
    print_metric(session, "store_content_bytes", "Size of its results, uncompressed", false,
                 stats->content_bytes);
    print_metric(session, "store_entries", "Entries in the store", false, stats->entries);
    print_metric(session, "store_max_bytes", "Size limit of the store", false, stats->max_size);
}

static bool is_always_shown(Counter counter)
{
    static const Counter shown[] = { COUNTER_LINK_HITS,     COUNTER_LINK_MISSES,
                                     COUNTER_LINK_ERRORS,   COUNTER_IMAGES_BUILT,
                                     COUNTER_IMAGES_REUSED, COUNTER_AOT_BUILT,
                                     COUNTER_AOT_REUSED };
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (shown[i] == counter)
            return true;
    return false;
}

/* Compiles and host links are passed through as well, but lose nothing by it. */
static uint64_t count_uncached_links(const StoreStats *stats)
{
    uint64_t count = 0;
    for (Counter reason = COUNTER_PASSTHROUGH + 1; reason < COUNTER_COUNT; reason++)
        if (counter_way_out(reason) || reason == COUNTER_PASSTHROUGH_NO_DAEMON)
            count += stats->counters[reason];
    return count;
}

static void print_summary(Session *session, const StoreStats *stats)
{
    Arena *arena = session->arena;
    uint64_t hits = stats->counters[COUNTER_LINK_HITS];
    uint64_t links = hits + stats->counters[COUNTER_LINK_MISSES];
    uint64_t uncached = count_uncached_links(stats);
    session_print(session, STDOUT_FILENO,
                  "Hit rate:   %.0f%% (%" PRIu64 " of %" PRIu64 " links)\n"
                  "Time saved: %.1f s\n",
                  links ? 100.0 * (double)hits / (double)links : 0, hits, links,
                  (double)stats->counters[COUNTER_TIME_SAVED_MS] / 1000);
    if (uncached)
        session_print(session, STDOUT_FILENO,
                      "Uncached:   %" PRIu64 " more; `syclink explain OUTPUT` says why\n",
                      uncached);
    session_print(session, STDOUT_FILENO,
                  "Store:      %s of %s, in %s\n"
                  "Content:    %s before compression, in %" PRIu64 " entries\n\n",
                  text_of_size(arena, stats->bytes),
                  stats->max_size ? text_of_size(arena, stats->max_size) : "no limit",
                  session->services->locations.root, text_of_size(arena, stats->content_bytes),
                  stats->entries);
}

static void print_stats_text(Session *session, const StoreStats *stats)
{
    print_summary(session, stats);
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++)
        if (stats->counters[counter] || is_always_shown(counter))
            session_print(session, STDOUT_FILENO, "%-28s %8" PRIu64 "  %s\n",
                          counter_rows[counter].name, stats->counters[counter],
                          counter_rows[counter].help);
}

bool stats_command(Session *session, Error *err)
{
    static const char *const flags[] = { "--json", "--prometheus", "--zero", NULL };
    if (!command_parse(session, (Syntax){ .flags = flags }, NULL, err)
        || (command_has_flag(session, "--zero")
            && !policy_require_administrator(session->user, err)))
        return false;
    store_tidy(session->services->store);
    StoreStats stats;
    store_stats(session->services->store, command_has_flag(session, "--zero"), &stats);
    if (command_has_flag(session, "--json"))
        print_stats_json(session, &stats);
    else if (command_has_flag(session, "--prometheus"))
        print_stats_prometheus(session, &stats);
    else
        print_stats_text(session, &stats);
    return true;
}

bool clean_command(Session *session, Error *err)
{
    if (!command_parse(session, (Syntax){ 0 }, NULL, err)
        || !policy_require_administrator(session->user, err))
        return false;
    StoreStats before;
    store_stats(session->services->store, false, &before);
    store_clear(session->services->store);
    parked_compiles_forget(session->services, NULL);
    session_print(session, STDOUT_FILENO, "Removed %" PRIu64 " entries, %s\n", before.entries,
                  text_of_size(session->arena, before.bytes));
    return true;
}

bool verify_command(Session *session, Error *err)
{
    if (!command_parse(session, (Syntax){ 0 }, NULL, err)
        || !policy_require_administrator(session->user, err))
        return false;
    StoreFindings found;
    store_verify(session->services->store, &found);
    session_print(session, STDOUT_FILENO,
                  "Checked %" PRIu64 " entries and %" PRIu64 " blobs: removed %" PRIu64
                  " damaged and %" PRIu64 " orphaned\n",
                  found.entries, found.blobs, found.damaged, found.orphans);
    session->reply.status = found.damaged > 0;
    return true;
}
