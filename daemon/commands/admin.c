#include "daemon/commands/admin.h"

#include "daemon/request/policy.h"
#include "daemon/request/report.h"

#include <inttypes.h>
#include <unistd.h>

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
    report_print_json(session, object);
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
        if (counter_way_out(reason) || reason == COUNTER_PASS_NO_DAEMON)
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
    if (!report_check_flags(session, flags, err)
        || (report_has_flag(session, "--zero")
            && !policy_require_administrator(session->user, err)))
        return false;
    store_tidy(session->services->store);
    StoreStats stats;
    store_stats(session->services->store, report_has_flag(session, "--zero"), &stats);
    if (report_has_flag(session, "--json"))
        print_stats_json(session, &stats);
    else if (report_has_flag(session, "--prometheus"))
        print_stats_prometheus(session, &stats);
    else
        print_stats_text(session, &stats);
    return true;
}

bool clean_command(Session *session, Error *err)
{
    if (!report_check_flags(session, NULL, err)
        || !policy_require_administrator(session->user, err))
        return false;
    StoreStats before;
    store_stats(session->services->store, false, &before);
    store_clear(session->services->store);
    session_print(session, STDOUT_FILENO, "Removed %" PRIu64 " entries, %s\n", before.entries,
                  text_of_size(session->arena, before.bytes));
    return true;
}

bool verify_command(Session *session, Error *err)
{
    if (!report_check_flags(session, NULL, err)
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
