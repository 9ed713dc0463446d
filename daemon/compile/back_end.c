/* clang reads few language options when its input is IR, and names the module after that input. So
 * a flag can be lost in the back end, as -ffp-contract=fast and the sanitizers' are, and only those
 * listed here are taken. */
#include "daemon/compile/back_end.h"

#include "base/files.h"
#include "daemon/exec/tool_run.h"

#define IR_NAME "in0.bc"

static const ActionKind back_end_kind = { .name = "back end",
                                          .work = WORK_PASS,
                                          .reused = COUNTER_BACKEND_HITS };

/* clang-format off */
/* The back end does without these, which would only narrow its key. */
static const char *const of_front_end[] = {
    "-I*", "-D*", "-U*", "-MP", "-sys-header-deps", "-fsycl-unique-prefix=*", "-fcolor-diagnostics",
    "-fmessage-length=*", "-fmacro-prefix-map=*", NULL };
static const char *const of_front_end_with_value[] = {
    "-I", "-D", "-U", "-include", "-imacros", "-isystem", "-cxx-isystem", "-c-isystem", "-objc-isystem",
    "-objcxx-isystem", "-iquote", "-idirafter", "-isysroot", "-internal-isystem", "-internal-externc-isystem",
    "-include-internal-header", "-include-internal-footer", "-dependency-file", "-dependency-filter", "-MT",
    "-dumpdir", "-x", "-o", NULL };
static const char *const of_both[] = {
    "-cc1", "-emit-obj", "-O0", "-O1", "-O2", "-O3", "-W*", "-w", "-pedantic*", "-std=*", "-sycl-std=*",
    "-fsycl-is-host", "-fsycl-enable-int-header-diags", "-fsycl-unnamed-lambda", "-fsycl-id-queries-fit-in-int",
    "-fno-sycl-id-queries-fit-in-int", "-disable-free", "-clear-ast-before-backend", "-disable-llvm-verifier",
    "-discard-value-names", "-pic-is-pie", "-fhalf-no-semantic-interposition", "-fvisibility*", "-ffunction-sections",
    "-fdata-sections", "-mframe-pointer=*", "-mconstructor-aliases", "-funwind-tables=*", "-pthread", "--dependent-lib=*",
    "-fveclib=SVML", "-faltmathlib=*", "-fapprox-func", "-funsafe-math-optimizations", "-fno-signed-zeros",
    "-mreassociate", "-freciprocal-math", "-fmath-errno", "-fdenormal-fp-math=*", "-fno-rounding-math",
    "-ffp-contract=fast-honor-pragmas", "-ffp-contract=on", "-ffp-contract=off", "-complex-range=*",
    "-debugger-tuning=*", "-fdebug-compilation-dir=*", "-fcoverage-compilation-dir=*", "-fclang-abi-compat=*",
    "-fdeprecated-macro", "-fgpu-rdc", "-fno-gpu-rdc", "-fgnuc-version=*", "-fskip-odr-check-in-gmf",
    "-fno-implicit-modules", "-fcxx-exceptions", "-fexceptions", "-vectorize-loops", "-vectorize-slp",
    "-floopopt-pipeline=*", "-fintel-compatibility", "-fintel-libirc-allowed", "-fintel-libimf-allowed",
    "-mintel-advanced-optim", NULL };
static const char *const of_both_with_value[] = {
    "-triple", "-main-file-name", "-mrelocation-model", "-pic-level", "-target-cpu", "-tune-cpu", "-target-feature",
    "-resource-dir", "-ferror-limit", "-dwarf-debug-flags", NULL };
static const char *const llvm_options[] = {
    "-x86-enable-unaligned-vector-move=true", "-disable-hir-generate-mkl-call", "-sycl-host", "-loopopt=*",
    "-intel-abi-compatible=true", NULL };
/* clang-format on */

/* False at a flag that is not listed. The source is the last argument. */
static bool select_arguments(Arena *arena, const Strings *args, Strings *kept)
{
    for (size_t i = 0; i + 1 < args->count; i++) {
        const char *arg = args->items[i], *value = args->items[i + 1];
        if (text_matches_any(arg, of_front_end_with_value)) {
            i++;
        } else if (text_matches_any(arg, of_both_with_value)
                   || (text_equal(arg, "-mllvm") && text_matches_any(value, llvm_options))) {
            vec_push(arena, kept, arg);
            vec_push(arena, kept, value);
            i++;
        } else if (text_matches_any(arg, of_both)) {
            vec_push(arena, kept, arg);
        } else if (!text_matches_any(arg, of_front_end)) {
            return false;
        }
    }
    return strings_contain(kept, "-emit-obj");
}

bool back_end_can_be_split(const Compile *compile)
{
    LOCAL_ARENA(arena);
    return select_arguments(arena, &compile->host_pass->args, &(Strings){ 0 });
}

void back_end_leave_out(Arena *arena, Strings *command)
{
    vec_each (word, command)
        if (text_equal(*word, "-emit-obj"))
            *word = "-emit-llvm-bc";
    /* The order of a value's uses decides some optimisations. */
    vec_push(arena, command, "-emit-llvm-uselists");
    vec_push(arena, command, "-disable-llvm-passes");
}

Action *back_end_action(Session *session, const Compile *compile, Blob *ir)
{
    Arena *arena = session->arena;
    ToolJob job = { .tool = compile->compiler,
                    .outputs = strings_of(arena, PASS_OUTPUT),
                    .required_output = PASS_OUTPUT,
                    .is_trial = true };
    select_arguments(arena, &compile->host_pass->args, &job.args);
    Strings files = strings_of(arena, "-o", PASS_OUTPUT, "-x", "ir", IR_NAME);
    strings_append(arena, &job.args, &files);
    tool_job_add_input(session, &job, IR_NAME, ir);
    return tool_job_action(session, &back_end_kind,
                           text_format(arena, "back end of %s", compile->source), &job);
}

static const char *placeholder_for(Arena *arena, const Compile *compile)
{
    size_t size = strlen(compile->unique_prefix);
    return memset(arena_copy(arena, compile->unique_prefix, size), '~', size);
}

const char *back_end_footer(Arena *arena, const Compile *compile, const char *footer)
{
    /* The name of a specialization constant is returned to code that the optimiser may fold it
     * into. */
    if (!compile->renews_prefix || strstr(footer, "get_spec_constant_symbolic_ID"))
        return footer;
    return text_replace(arena, footer, compile->unique_prefix, placeholder_for(arena, compile));
}

/* Returns how often. */
static size_t overwrite(char *data, size_t size, const char *old, const char *new)
{
    size_t count = 0, length = strlen(old);
    for (char *at = data; (at = memmem(at, size - (size_t)(at - data), old, length)); count++)
        at = mempcpy(at, new, length);
    return count;
}

bool back_end_restore_prefix(Session *session, const Compile *compile, const char *footer,
                             Blob **object, Error *err)
{
    Arena *arena = session->arena;
    const char *given = back_end_footer(arena, compile, footer),
               *placeholder = placeholder_for(arena, compile);
    if (text_equal(given, footer))
        return true;
    Bytes content;
    if (!blob_read(session, *object, arena, &content, err))
        return false;
    char *bytes = arena_copy(arena, content.data, content.size);
    bool is_whole = overwrite(bytes, content.size, placeholder, compile->unique_prefix)
                 == overwrite((char *)given, strlen(given), placeholder, compile->unique_prefix);
    *object = is_whole ? blob_from_bytes(session, (Bytes){ bytes, content.size }) : NULL;
    return true;
}
