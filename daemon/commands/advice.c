/* The time on the critical path is divided by cause, and the largest cause gets its advice. */
#include "daemon/commands/advice.h"

#include "daemon/commands/past_modules.h"
#include "daemon/compile/compile_action.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/link/obstacles.h"
#include "daemon/link/partitions.h"
#include "daemon/program/kernel_names.h"
#include "daemon/program/pieces.h"
#include "daemon/program/split.h"
#include "daemon/program/summarise.h"
#include "daemon/request/client_jobs.h"

static uint64_t end_of(const Span *span)
{
    return span->start_us + span->duration_us;
}

static int latest_end_first(const void *left, const void *right)
{
    uint64_t a = end_of(*(const Span *const *)left), b = end_of(*(const Span *const *)right);
    return (a < b) - (a > b);
}

SpanList critical_path_of(Arena *arena, const LinkReport *report)
{
    SpanList all = { 0 }, backwards = { 0 }, path = { 0 };
    vec_each (span, &report->spans)
        vec_push(arena, &all, span);
    vec_sort(&all, latest_end_first);
    uint64_t began_us = UINT64_MAX;
    vec_each (span, &all)
        if (end_of(*span) <= began_us) {
            vec_push(arena, &backwards, *span);
            began_us = (*span)->start_us;
        }
    for (size_t i = backwards.count; i > 0; i--)
        vec_push(arena, &path, backwards.items[i - 1]);
    return path;
}

typedef enum {
    CAUSE_HOST_LINK,
    CAUSE_COMPILE,
    CAUSE_PLAN,
    CAUSE_DOWNLOAD,
    CAUSE_AOT,
    CAUSE_STEPS,
    CAUSE_WAIT, /* all the time in which no job of the link ran */
    CAUSE_COUNT
} Cause;

typedef struct {
    Session *session;
    Arena *arena;
    const LinkReport *report;
    const char *mode; /* NULL for `syclink link` */
    int percent;      /* of the largest cause */
} Review;

static Cause cause_of(const Span *span)
{
    if (text_equal(span->kind, "aot"))
        return CAUSE_AOT;
    if (text_equal(span->kind, "download"))
        return CAUSE_DOWNLOAD;
    if (text_equal(span->kind, "compile") || text_equal(span->kind, "back end"))
        return CAUSE_COMPILE;
    if (!text_equal(span->kind, "client"))
        return CAUSE_STEPS;
    if (text_equal(span->label, PLAN_LABEL))
        return CAUSE_PLAN;
    return dpcpp_is_compiler(span->label) ? CAUSE_COMPILE : CAUSE_HOST_LINK;
}

static int percent_of_link(const LinkReport *report, uint64_t time_us)
{
    return (int)((100 * time_us + report->duration_us / 2) / (report->duration_us + 1));
}

/* Incremental and native mode would link in exact mode, or have just done so. */
static bool needs_exact_mode(const LinkReport *report)
{
    static const char *const options[] = { "-fsycl-device-code-split=off", "-fno-sycl-rdc", NULL };
    vec_each (key_input, &report->key_inputs)
        if (text_equal(key_input->kind, "option") && text_matches_any(key_input->name, options))
            return true;
    return report_has_remark(report, "Linked in exact mode");
}

static bool could_leave_exact_mode(const Review *review)
{
    return review->mode && text_equal(review->mode, "exact") && !needs_exact_mode(review->report);
}

/* The label of an image starts with the name of one of its kernels. */
static const Module *module_of_image(Arena *arena, const Modules *modules, const char *label)
{
    vec_each (module, modules)
        vec_each (symbol, &(*module)->summary.symbols)
            if ((symbol->flags & SYMBOL_KERNEL)
                && text_starts_with(
                    label, text_format(arena, "kernel '%s'", demangle(arena, symbol->name))))
                return *module;
    return NULL;
}

/* Into how many pieces incremental mode would cut the file that the image came from; 0 if that
 * cannot be told. The device libraries are left out, so the real number may be a little higher. */
static size_t count_pieces(const Review *review, const char *label)
{
    Arena *arena = review->arena;
    if (key_inputs_find(&review->report->key_inputs, "option", "--offload-compress"))
        return 1;
    Modules modules = past_modules_named(review->session, &review->report->key_inputs);
    Error ignored;
    if (!program_summarise(review->session, NULL, &modules, &ignored))
        return 0;
    const Module *owner = module_of_image(arena, &modules, label);
    if (!owner)
        return 0;
    Program program = past_program(arena, &modules, owner->summary.triple);
    program.piece_size = USUAL_PIECE_SIZE;
    pieces_set_aot_prices(&program);
    Closures pieces = { 0 };
    if (!program_split(&program, SPLIT_PIECES, &pieces, &ignored))
        return 0;
    size_t count = 0;
    vec_each (piece, &pieces) {
        if (closure_obstacle(arena, piece))
            return 0;
        count += piece->modules.items[0] == owner;
    }
    return count;
}

static const char *remedy_for_image(const Review *review, const Span *image)
{
    const char *after_name = strrchr(image->label, '\'');
    if (after_name && !strstr(after_name, " more"))
        return "it holds a single kernel, which no mode can cut";
    if (!review->mode)
        return "--module-split-mode=pieces or =kernel would cut it";
    if (report_has_remark(review->report, IMAGES_ARE_WHOLE))
        return "moving some of its kernels to another source file would cut it";
    if (!could_leave_exact_mode(review))
        return needs_exact_mode(review->report)
                 ? "compiling and linking with -fsycl-device-code-split=per_kernel would cut it"
                 : "its kernels are light or share much, so only a fixed piece_size, such as 500, "
                   "would cut it, and the program may then be several times as large";
    size_t pieces = count_pieces(review, image->label);
    if (pieces > 1)
        return text_format(review->arena,
                           "SYCLINK_MODE=incremental would cut it in %zu, and compile again only "
                           "the pieces that an edit changes",
                           pieces);
    return "linking with -fsycl-device-code-split=per_kernel would cut it";
}

static const char *advice_on_aot(const Review *review)
{
    enum { DOMINANT_PERCENT = 40 };
    const Span *longest = NULL;
    uint64_t total_us = 0;
    size_t count = 0;
    vec_each (span, &review->report->spans)
        if (cause_of(span) == CAUSE_AOT) {
            count++;
            total_us += span->duration_us;
            if (!longest || span->duration_us > longest->duration_us)
                longest = span;
        }
    if (!longest)
        return NULL;
    int percent = percent_of_link(review->report, longest->duration_us);
    /* The others ran beside it if it is as long as all that the link waited for. */
    if (percent >= review->percent || percent >= DOMINANT_PERCENT)
        return text_format(review->arena, "One image took %d%% of this link; %s.", percent,
                           remedy_for_image(review, longest));
    return text_format(review->arena,
                       "%zu AOT compiles took %d%% of this link. They are %.1f s of work, and the "
                       "longest %.1f s, so more cores or a cluster would help.",
                       count, review->percent, (double)total_us / 1e6,
                       (double)longest->duration_us / 1e6);
}

static const char *advice_on_steps(const Review *review)
{
    return text_format(
        review->arena, "Linking the device code took %d%% of this link; %s.", review->percent,
        could_leave_exact_mode(review) ? "with SYCLINK_MODE=incremental, an edit would link less "
                                         "of it again, unless it must be linked whole"
                                       : "the next link repeats only the jobs whose input changes");
}

static const char *advice_on_host_link(const Review *review)
{
    const char *remedy = ", so only a quicker linker, such as lld or mold, would help";
    vec_each (span, &review->report->spans)
        if (cause_of(span) == CAUSE_HOST_LINK
            && (strstr(span->label, "lld") || strstr(span->label, "mold")))
            remedy = ", and has nothing more to save";
    return text_format(review->arena,
                       "The host link took %d%% of this link; syclink always runs it%s.",
                       review->percent, remedy);
}

static const char *advice_on(const Review *review, Cause cause)
{
    static const struct {
        const char *subject, *remedy;
    } fixed[CAUSE_COUNT] = {
        [CAUSE_COMPILE] = { "Compiling",
                            "from a file's third compile on, its headers are not parsed again" },
        [CAUSE_PLAN] = { "Asking the driver for its jobs",
                         "keep the command and the environment the same, and the next link skips "
                         "that" },
        [CAUSE_DOWNLOAD] = { "Downloads", "the next link finds those results in the local store" },
        [CAUSE_WAIT] = { "Reading files, or waiting for the jobs of other links,",
                         "a file is hashed only once, and `syclink status` shows the jobs that "
                         "run" },
    };
    if (cause == CAUSE_HOST_LINK)
        return advice_on_host_link(review);
    if (cause == CAUSE_AOT)
        return advice_on_aot(review);
    if (cause == CAUSE_STEPS)
        return advice_on_steps(review);
    return text_format(review->arena, "%s took %d%% of this link; %s.", fixed[cause].subject,
                       review->percent, fixed[cause].remedy);
}

const char *advice_for(Session *session, const LinkReport *report, const SpanList *critical_path)
{
    if (!text_equal(report->outcome, "hit") && !text_equal(report->outcome, "miss"))
        return NULL;
    if (!critical_path->count && text_equal(report->outcome, "hit"))
        return "No job ran, so there is nothing left to save.";
    uint64_t time_us[CAUSE_COUNT] = { [CAUSE_WAIT] = report->duration_us };
    vec_each (span, critical_path) {
        time_us[cause_of(*span)] += (*span)->duration_us;
        time_us[CAUSE_WAIT] -= (*span)->duration_us;
    }
    Cause largest = 0;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (time_us[cause] > time_us[largest])
            largest = cause;
    const KeyInput *mode = key_inputs_find(&report->key_inputs, "setting", "mode");
    Review review = { session, session->arena, report, mode ? mode->value : NULL,
                      percent_of_link(report, time_us[largest]) };
    return advice_on(&review, largest);
}

static uint64_t time_of_kind(const LinkReport *report, const char *kind)
{
    uint64_t total_us = 0;
    vec_each (span, &report->spans)
        if (text_equal(span->kind, kind))
            total_us += span->duration_us;
    return total_us;
}

const char *advice_for_compile(Arena *arena, const LinkReport *report, uint32_t passes_resumed)
{
    const KeyInput *mode = key_inputs_find(&report->key_inputs, "setting", "mode");
    if (text_equal(report->outcome, "hit"))
        return "came from the store, so there is nothing left to save";
    if (text_equal(report->outcome, "error"))
        return "has failed";
    if (report_has_remark(report, NOT_PARKED ", because " FIRST_COMPILE))
        return "was its first through syclink; the next parks its compilers, and those after that "
               "do not parse its headers again";
    bool is_hindered = report_has_remark(report, PARKS_ONLY_FOR_HEADERS);
    vec_each (remark, &report->remarks)
        is_hindered |= strstr(*remark, " ran again") != NULL;
    if (report_has_remark(report, PARKED_FOR_NEXT) && !is_hindered)
        return "has parked its compilers, so the next edit will not parse its headers again";
    if (!passes_resumed)
        return text_format(arena, "%s; `syclink explain %s` says why",
                           text_equal(report->outcome, "miss") ? "parsed its headers again"
                                                               : "was not served",
                           report->output);
    if (mode && text_equal(mode->value, "exact")
        && 3 * time_of_kind(report, "back end") > report->duration_us)
        return "ran the host's back end, which SYCLINK_MODE=incremental skips after an edit of a "
               "kernel";
    return "did not parse its headers again, so its time went into the file's own code";
}
