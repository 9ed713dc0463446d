/* Everything that `syclink stats` counts. Names are part of the interface. */
#pragma once

#include <stdbool.h>

/* clang-format off */
#define COUNTERS(X) \
    X(LINK_HITS,      "link_hits",      "Links for which no device work ran") \
    X(LINK_MISSES,    "link_misses",    "Links for which some did") \
    X(LINK_ERRORS,    "link_errors",    "Links that failed") \
    X(IMAGES_BUILT,   "images_built",   "Images emitted") \
    X(IMAGES_REUSED,  "images_reused",  "Images that a link took from the store") \
    X(AOT_BUILT,      "aot_built",      "AOT compiles run") \
    X(AOT_REUSED,     "aot_reused",     "AOT results that a link took from the store") \
    X(GROUPS_BUILT,   "groups_built",   "Groups linked in incremental or native mode") \
    X(GROUPS_REUSED,  "groups_reused",  "Groups that a link took from the store") \
    X(PLANS_ASKED,    "plans_asked",    "Times that a driver was asked for its job list") \
    X(PLANS_REUSED,   "plans_reused",   "Times that the job list was remembered") \
    X(COMPILES_RUN,   "compiles_run",   "Compiles whose passes syclink ran") \
    X(COMPILE_HITS,   "compile_hits",   "Compiles for which no pass ran") \
    X(COMPILE_MISSES, "compile_misses", "Compiles for which some did") \
    X(PASSES_RESUMED, "passes_resumed", "Passes that went on from a parked compiler") \
    X(BACKEND_HITS,   "backend_hits",   "Host back ends that came from the store") \
    X(GUESSES_KEPT,   "guesses_kept",   "Host passes that began on the last header, and counted") \
    X(GUESSES_DROPPED, "guesses_dropped", "Those that had to start again") \
    X(UNVALIDATED,    "unvalidated",    "Images too new for the built-in SPIR-V validator") \
    X(TIME_SAVED_MS,  "time_saved_ms",  "Milliseconds that earlier commands spent on reused work") \
    X(EVICTIONS,      "evictions",      "Entries removed to keep the size limit") \
    X(STORE_ERRORS,   "store_errors",   "Failed writes, and damage that was found and removed") \
    X(ENGINE_CRASHES, "engine_crashes", "Engine jobs that crashed") \
    X(MEMORY_RETRIES, "memory_retries", "Jobs that were killed, and run again alone") \
    X(JOBS_REPEATED,  "jobs_repeated",  "Jobs that failed, and were run again in the client") \
    X(JOBS_UNCACHED,  "jobs_uncached",  "Jobs whose result could not be stored") \
    X(RECHECKED,      "rechecked",      "Hits that were built again and compared") \
    X(FALSE_HITS,     "false_hits",     "Of those, stored results that were wrong") \
    X(UNSTABLE,       "nondeterministic", "Of those, jobs that differ each time") \
    X(REMOTE_HITS,    "remote_hits",    "Results taken from a remote cache") \
    X(REMOTE_MISSES,  "remote_misses",  "Results that it did not have") \
    X(REMOTE_SKIPPED, "remote_skipped", "Lookups left out: too cheap, too slow, or paused") \
    X(REMOTE_ERRORS,  "remote_errors",  "Failed requests to it, and damaged entries") \
    X(REMOTE_UPLOADS, "remote_uploads", "Results uploaded") \
    X(UPLOADS_LOST,   "remote_uploads_lost", "Results that could not be uploaded") \
    X(CLUSTER_JOBS,   "cluster_jobs",   "Jobs that a node ran") \
    X(CLUSTER_FALLBACKS, "cluster_fallbacks", "Jobs that came back to run locally") \
    X(PASSTHROUGH,    "passthrough",    "Commands run uncached, for these reasons:") \
    PASSTHROUGH_REASONS(X)

/* Each also counts towards PASSTHROUGH. */
#define PASSTHROUGH_REASONS(X) \
    X(PASSTHROUGH_NO_DAEMON,      "passthrough_no_daemon",      "The daemon did not start, or was lost") \
    X(PASSTHROUGH_FAULT,          "passthrough_daemon_fault",   "The daemon could not do the work") \
    X(PASSTHROUGH_NO_DEVICE_LINK, "passthrough_no_device_link", "A compile left to the driver, or no SYCL") \
    X(PASSTHROUGH_OTHER_COMPILER, "passthrough_other_compiler", "Not a DPC++ driver") \
    X(PASSTHROUGH_DRIVER_ERROR,   "passthrough_driver_error",   "The driver gave no job list") \
    X(PASSTHROUGH_UNKNOWN_JOB,    "passthrough_unknown_job",    "A job that is not understood") \
    X(PASSTHROUGH_SIDE_FILES,     "passthrough_side_files",     "A flag that prints or keeps more") \
    X(PASSTHROUGH_WRAPPER,        "passthrough_wrapper",        "A wrapper could not be followed") \
    X(PASSTHROUGH_NEW_DRIVER,     "passthrough_new_driver",     "clang-linker-wrapper could not be followed") \
    X(PASSTHROUGH_NOT_ALLOWED,    "passthrough_not_allowed",    "A shared daemon would not run it") \
    X(PASSTHROUGH_TOOL_CALL,      "passthrough_tool_call",      "A shim was asked for other than AOT")
/* clang-format on */

typedef enum {
    COUNTER_NONE,
#define X(id, name, help) COUNTER_##id,
    COUNTERS(X)
#undef X
        COUNTER_COUNT
} Counter;

typedef struct {
    const char *name, *help;
} CounterRow;

extern const CounterRow counter_rows[COUNTER_COUNT];

/* COUNTER_NONE when the name is unknown. */
Counter counter_find(const char *name);
bool counter_is_passthrough_reason(Counter counter);
/* What the user can do about a link that ran uncached for this reason. NULL where the command was
 * no device link. */
const char *counter_way_out(Counter reason);
