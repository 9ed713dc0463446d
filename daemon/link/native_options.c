/* The engine replaces sycl-post-link and llvm-spirv only if we know what each of their arguments
 * means. Any other argument leaves the whole target to the vendor's tools. */
#include "daemon/link/native_options.h"

#include "base/files.h"

/* The engine always does what these ask for, or they concern only code that it refuses: -O and the
 * library folder are for ESIMD and bfloat16. The splitting has been read from the chain before. */
static const char *const post_link_flags[] = { "-o",
                                               "-O*",
                                               "--device-lib-dir=*",
                                               "-split-esimd",
                                               "-lower-esimd",
                                               "-split=*",
                                               "-device-globals",
                                               "-properties",
                                               "-symbols",
                                               "-emit-param-info",
                                               "-emit-exported-symbols",
                                               "-emit-imported-symbols",
                                               "-emit-only-kernels-as-entry-points",
                                               "-spec-const=native",
                                               "-spec-const=emulation",
                                               NULL };

/* The engine writes SPIR-V 1.4, with its own kind of debug info, and refuses unknown intrinsics. */
static const char *const translator_flags[] = { "-o",
                                                "-spirv-max-version=1.4",
                                                "-spirv-max-version=1.5",
                                                "-spirv-max-version=1.6",
                                                "-spirv-debug-info-version=*",
                                                "-spirv-allow-extra-diexpressions",
                                                "-spirv-allow-unknown-intrinsics=*",
                                                "-spirv-ext=*",
                                                NULL };

static const char *unknown_argument(Arena *arena, const Job *job, const char *const *known)
{
    vec_each (arg, &job->args) {
        bool names_file = strchr(*arg, *TEMP_OPEN) && **arg != '-' && **arg != '@';
        if (!names_file && !text_matches_any(*arg, known))
            return text_format(arena, "it does not know '%s' of %s", *arg, path_base(job->path));
    }
    return NULL;
}

static bool translator_allows(Arena *arena, const Job *translator, const char *name)
{
    bool is_allowed = false;
    vec_each (arg, &translator->args) {
        const char *list = text_after(*arg, "-spirv-ext=");
        Strings changes = text_split(arena, list ? list : "", ",");
        vec_each (change, &changes)
            if (text_equal(*change + 1, name) || text_equal(*change + 1, "all"))
                is_allowed = **change == '+';
    }
    return is_allowed;
}

static const char *allowed_extensions(Arena *arena, const Job *translator)
{
    /* Only Intel's drivers get these images, so two more are safe than in `syclink link`. */
    static const char wanted[] = DEFAULT_EXTENSIONS ",+SPV_INTEL_optnone,+SPV_KHR_bit_instructions";
    Strings defaults = text_split(arena, wanted, ","), allowed = { 0 };
    vec_each (extension, &defaults)
        if (translator_allows(arena, translator, *extension + 1))
            vec_push(arena, &allowed, *extension);
    strings_sort(&allowed);
    return strings_join(arena, &allowed, ",");
}

static const char *target_obstacle(Arena *arena, const Chain *chain)
{
    static const char *const targets[] = { "spir64", "spir64_x86_64", "spir64_gen", NULL };
    const Job *wrapper = chain_job(chain, JOB_WRAP);
    /* Under -fsycl-link the wrapper names the targets of all chains, each before its table. */
    const char *target = NULL;
    for (size_t i = 0; wrapper && i < wrapper->args.count; i++) {
        const char *arg = wrapper->args.items[i];
        if (text_starts_with(arg, "-target="))
            target = arg + strlen("-target=");
        if (target && chain_writes(chain, arg) && !text_matches_any(target, targets))
            return text_format(arena, "it does not link for %s", target);
    }
    return NULL;
}

/* After sycl-post-link, the code must only be listed, translated once, compiled and wrapped. */
static bool has_known_shape(const Chain *chain)
{
    const Job *post_link = chain_job(chain, JOB_POST_LINK);
    const Job *translator = chain_job(chain, JOB_TO_SPIRV);
    if (!translator || post_link->outputs.count != 1 || translator->each_of.count != 1)
        return false;
    vec_each (item, &chain->rest) {
        const Job *job = *item;
        JobRole role = job->row->role;
        bool comes_before = job > post_link && job < translator;
        bool may_come_after = role == JOB_AOT || role == JOB_WRAP || role == JOB_COMPILE_WRAPPER;
        if (job != post_link && job != translator && role != JOB_TRANSFORM
            && (comes_before || !may_come_after))
            return false;
    }
    return true;
}

const char *native_options_read(Arena *arena, const Chain *chain, ImageOptions *options)
{
    const char *obstacle = target_obstacle(arena, chain);
    if (obstacle)
        return obstacle;
    if (!has_known_shape(chain))
        return "the driver's jobs have an unknown shape";
    const Job *post_link = chain_job(chain, JOB_POST_LINK);
    const Job *translator = chain_job(chain, JOB_TO_SPIRV);
    obstacle = unknown_argument(arena, post_link, post_link_flags);
    if (!obstacle)
        obstacle = unknown_argument(arena, translator, translator_flags);
    *options = (ImageOptions){
        .triple = "spirv64-unknown-unknown",
        .extensions = allowed_extensions(arena, translator),
        .emulates_spec_constants = strings_contain(&post_link->args, "-spec-const=emulation"),
        .is_aot = chain_is_aot(chain),
        .splits_by_kernel = chain_splits_by_kernel(chain),
    };
    return obstacle;
}
