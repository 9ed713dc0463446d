/* The lists in job_lists/ are what icpx 2025.3.2 prints. To record one, compile any SYCL source to
 * a.o and b.o, and with -fsycl-targets=spir64_gen to g.o, put b.o into libb.a, and run
 *
 *     TMPDIR=/tmp icpx -fsycl ARGS -o app -### 2>&1 | sed "s|$DPCPP_ROOT|/opt/dpcpp|g" >NAME.txt
 *
 *     NAME      ARGS
 *     jit       a.o b.o
 *     aot       -fsycl-targets=spir64_gen -Xs '-device dg2' g.o
 *     archive   a.o libb.a
 *
 * Then take out any -L that comes from your own LIBRARY_PATH. */
#include "cache/counters.h"
#include "daemon/graph/dpcpp.h"
#include "daemon/plan/graph_builder.h"
#include "tests/unit/unit.h"

static const char *recorded(Arena *arena, const char *name)
{
    const char *path = text_format(arena, "%s/%s.txt", JOB_LIST_DIRECTORY, name);
    Bytes text;
    if (!file_read(path, arena, 1 << 20, &text))
        fail_msg("cannot read %s", path);
    return text.data;
}

/* A recorded list with one thing changed. */
static const char *edited(Arena *arena, const char *name, const char *old, const char *replacement)
{
    const char *text = recorded(arena, name);
    assert_non_null(strstr(text, old));
    return text_replace(arena, text, old, replacement);
}

static bool parse(Arena *arena, const char *text, JobList *list)
{
    return job_list_parse((Bytes){ text, strlen(text) }, "/tmp", arena, list);
}

static JobList list_of(Arena *arena, const char *text)
{
    JobList list;
    assert_true(parse(arena, text, &list));
    return list;
}

static bool build(Arena *arena, const char *text, Jobs *jobs, Error *err)
{
    JobList list = list_of(arena, text);
    Policy policy = policy_private();
    return jobs_from_list(arena, &list, &policy, jobs, err);
}

static Jobs jobs_of(Arena *arena, const char *text)
{
    Jobs jobs = { 0 };
    Error err;
    if (!build(arena, text, &jobs, &err))
        fail_msg("%s", err.message);
    return jobs;
}

static void assert_passed_through(Arena *arena, const char *text, int reason, const char *message)
{
    Jobs jobs = { 0 };
    Error err;
    assert_false(build(arena, text, &jobs, &err));
    assert_int_equal(err.kind, ERR_PASSTHROUGH);
    assert_int_equal(err.passthrough_reason, reason);
    assert_string_equal(err.message, message);
}

typedef struct {
    const char *program;
    JobRole role;
    const char *inputs, *outputs;
    const char *after;   /* the positions of the jobs that write its inputs */
    const char *expands; /* "LIST to EXTENSION", or "" */
} ExpectedJob;

static const char *writers_of_inputs(Arena *arena, const Jobs *jobs, const Job *reader)
{
    Strings positions = { 0 };
    vec_each (input, &reader->inputs)
        for (size_t i = 0; i < jobs->count; i++)
            if (strings_contain(&jobs->items[i].outputs, *input))
                vec_push(arena, &positions, text_format(arena, "%zu", i));
    return strings_join(arena, &positions, " ");
}

static void assert_graph(const char *name, const ExpectedJob *expected, size_t count)
{
    LOCAL_ARENA(arena);
    Jobs jobs = jobs_of(arena, recorded(arena, name));
    assert_int_equal(jobs.count, count);
    for (size_t i = 0; i < count; i++) {
        const Job *job = &jobs.items[i];
        assert_string_equal(path_base(job->path), expected[i].program);
        assert_int_equal(job->row->role, expected[i].role);
        assert_string_equal(strings_join(arena, &job->inputs, " "), expected[i].inputs);
        assert_string_equal(strings_join(arena, &job->outputs, " "), expected[i].outputs);
        assert_string_equal(writers_of_inputs(arena, &jobs, job), expected[i].after);
        const char *expands =
            job_expands(job)
                ? text_format(arena, "%s to %s", strings_join(arena, &job->each_of, " and "),
                              job->item_extension)
                : "";
        assert_string_equal(expands, expected[i].expands);
        assert_int_equal(job_runs_in_client(job), expected[i].role == JOB_HOST_LINK);
        if (i + 1 < count)
            assert_null(job_users_output(job));
        else
            assert_string_equal(job_users_output(job), "app");
    }
}

/* The driver unbundles each object twice: for the host link, and for the device link. */
static void a_jit_link_expands_only_the_translator(void **state)
{
    (void)state;
    static const ExpectedJob expected[] = {
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "0.o 1.o", "", "" },
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "2.o 3.o", "", "" },
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "4.o 5.o", "", "" },
        { "spirv-to-ir-wrapper", JOB_TO_IR, "5.o", "6.bc", "2", "" },
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "7.o 8.o", "", "" },
        { "spirv-to-ir-wrapper", JOB_TO_IR, "8.o", "9.bc", "4", "" },
        { "llvm-link", JOB_LINK, "6.bc 9.bc", "10.bc", "3 5", "" },
        { "llvm-link", JOB_LINK, "10.bc", "11.bc", "6", "" },
        { "sycl-post-link", JOB_POST_LINK, "11.bc", "12.table", "7", "" },
        { "file-table-tform", JOB_TRANSFORM, "12.table", "13.txt", "8", "" },
        { "llvm-spirv", JOB_TO_SPIRV, "13.txt", "14.txt", "9", "13.txt to .spv" },
        { "file-table-tform", JOB_TRANSFORM, "12.table 14.txt", "15.table", "8 10", "" },
        { "clang-offload-wrapper", JOB_WRAP, "15.table", "16.bc", "11", "" },
        { "clang", JOB_COMPILE_WRAPPER, "16.bc", "17.o", "12", "" },
        { "ld", JOB_HOST_LINK, "0.o 2.o 17.o", "", "0 1 13", "" },
    };
    assert_graph("jit", expected, COUNT_OF(expected));
}

static void an_aot_link_expands_ocloc_over_the_translators_results(void **state)
{
    (void)state;
    static const ExpectedJob expected[] = {
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "0.o 1.o", "", "" },
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "2.o 3.o", "", "" },
        { "spirv-to-ir-wrapper", JOB_TO_IR, "3.o", "4.bc", "1", "" },
        { "llvm-link", JOB_LINK, "4.bc", "5.bc", "2", "" },
        { "llvm-link", JOB_LINK, "5.bc", "6.bc", "3", "" },
        { "sycl-post-link", JOB_POST_LINK, "6.bc", "7.table", "4", "" },
        { "file-table-tform", JOB_TRANSFORM, "7.table", "8.txt", "5", "" },
        { "llvm-spirv", JOB_TO_SPIRV, "8.txt", "9.txt", "6", "8.txt to .spv" },
        { "ocloc", JOB_AOT, "9.txt", "10.out", "7", "9.txt to .out" },
        { "file-table-tform", JOB_TRANSFORM, "7.table 10.out", "11.table", "5 8", "" },
        { "clang-offload-wrapper", JOB_WRAP, "11.table", "12.bc", "9", "" },
        { "clang", JOB_COMPILE_WRAPPER, "12.bc", "13.o", "10", "" },
        { "ld", JOB_HOST_LINK, "0.o 13.o", "", "0 11", "" },
    };
    assert_graph("aot", expected, COUNT_OF(expected));
}

/* A trial host link tells which of the members' kernels the program uses. */
static void an_archive_adds_a_host_link_and_a_job_for_each_member(void **state)
{
    (void)state;
    static const ExpectedJob expected[] = {
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "0.o 1.o", "", "" },
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "2.o 3.o", "", "" },
        { "spirv-to-ir-wrapper", JOB_TO_IR, "3.o", "4.bc", "1", "" },
        { "ld", JOB_HOST_LINK, "2.o", "5.out", "1", "" },
        { "clang-offload-deps", JOB_OTHER, "5.out", "6.bc", "3", "" },
        { "clang-offload-bundler", JOB_UNBUNDLE, "", "7.txt", "", "" },
        { "spirv-to-ir-wrapper", JOB_TO_IR, "7.txt", "8.txt", "5", "7.txt to .txt" },
        { "llvm-link", JOB_LINK, "4.bc 6.bc", "9.bc", "2 4", "" },
        { "llvm-link", JOB_LINK, "9.bc 8.txt", "10.bc", "7 6", "" },
        { "llvm-link", JOB_LINK, "10.bc", "11.bc", "8", "" },
        { "sycl-post-link", JOB_POST_LINK, "11.bc", "12.table", "9", "" },
        { "file-table-tform", JOB_TRANSFORM, "12.table", "13.txt", "10", "" },
        { "llvm-spirv", JOB_TO_SPIRV, "13.txt", "14.txt", "11", "13.txt to .spv" },
        { "file-table-tform", JOB_TRANSFORM, "12.table 14.txt", "15.table", "10 12", "" },
        { "clang-offload-wrapper", JOB_WRAP, "15.table", "16.bc", "13", "" },
        { "clang", JOB_COMPILE_WRAPPER, "16.bc", "17.o", "14", "" },
        { "ld", JOB_HOST_LINK, "0.o 17.o", "", "0 15", "" },
    };
    assert_graph("archive", expected, COUNT_OF(expected));

    LOCAL_ARENA(arena);
    Jobs jobs = jobs_of(arena, recorded(arena, "archive"));
    vec_each (job, &jobs)
        assert_int_equal(job_lists_members(job), strings_contain(&job->args, "-input=libb.a"));
}

static const char *in_brackets(void *arena, const char *name)
{
    return text_format(arena, "<%s>", name);
}

static void an_expanding_job_has_only_the_inner_commands_arguments(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Jobs jobs = jobs_of(arena, recorded(arena, "aot"));
    const Job *ocloc = &jobs.items[8];
    assert_string_equal(ocloc->path, "/usr/bin/ocloc");
    assert_ptr_equal(ocloc->row, vendor_tool_named("ocloc"));
    const char *args = strings_join(arena, &ocloc->args, " ");
    assert_string_equal(
        arg_with_temps_named(arena, args, in_brackets, arena),
        "-output <10.out> -file <9.txt> -output_no_suffix -spirv_input -device dg2");
}

static void the_banner_and_the_drivers_probes_are_no_warnings(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    JobList list = list_of(arena, recorded(arena, "archive"));
    assert_string_equal(list.warnings, "");
    assert_string_equal(list.installed_dir, "/opt/dpcpp/bin/compiler");
    assert_true(dpcpp_is_own_program(arena, "/opt/dpcpp/bin/icpx", list.installed_dir));
    assert_false(dpcpp_is_own_program(arena, "/usr/bin/icpx", list.installed_dir));
    assert_true(dpcpp_is_driver(arena, "/opt/dpcpp/bin/compiler/clang", list.installed_dir));
    assert_false(dpcpp_is_driver(arena, list.commands.items[0].items[0], list.installed_dir));

    list = list_of(arena, edited(arena, "jit", "posix\n", "posix\nicpx: warning: unused\n"));
    assert_string_equal(list.warnings, "icpx: warning: unused\n");
}

static Bytes encoded(Arena *arena, JobList list)
{
    Buffer out = { .arena = arena };
    put_job_list(&out, &list);
    return buffer_bytes(&out);
}

static void random_temporary_names_leave_no_trace(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    const char *renamed = edited(arena, "jit", "/tmp/icpx-", "/tmp/other-");
    renamed = text_replace(arena, renamed, "/a-", "/another-");
    assert_true(bytes_equal(encoded(arena, list_of(arena, renamed)),
                            encoded(arena, list_of(arena, recorded(arena, "jit")))));
}

static void a_list_that_ends_inside_an_argument_is_not_understood(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    JobList list;
    assert_false(parse(arena, edited(arena, "jit", "crtn.o\"", "crtn.o"), &list));
    assert_false(parse(arena, edited(arena, "jit", "crtn.o\"\n", "crtn.o\\"), &list));
}

static void an_argument_cannot_pose_as_a_temporary_file(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    JobList list;
    assert_false(parse(arena, edited(arena, "aot", "dg2", temp_argument(arena, "0.o")), &list));
}

static void an_unknown_tool_passes_through_by_name(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    assert_passed_through(arena, edited(arena, "jit", "/sycl-post-link", "/sycl-polish"),
                          COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                          "a job of /opt/dpcpp/bin/compiler/sycl-polish is not understood");
    assert_passed_through(arena, edited(arena, "aot", "/ocloc", "/aoc"),
                          COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                          "a job of /usr/bin/aoc is not understood");
}

static void an_unknown_use_of_llvm_foreach_passes_through(void **state)
{
    (void)state;
    static const struct {
        const char *old, *replacement;
    } edits[] = {
        { "\"--\"", "\"--shuffle\" \"--\"" },
        { "\"--\"", "\"--in-file-list=/tmp/second.txt\" \"--\"" },
        { "--in-replace=/tmp/", "--in-replace=/tmp/other-" },
        { "--out-replace=/tmp/", "--out-replace=/tmp/other-" },
        { "\"--out-ext=spv\"", "" },
    };
    LOCAL_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_passed_through(arena, edited(arena, "jit", edits[i].old, edits[i].replacement),
                              COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                              "a job of /opt/dpcpp/bin/compiler/llvm-foreach is not understood");
}

static void a_job_with_a_file_too_many_passes_through(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    assert_passed_through(arena, edited(arena, "aot", "-spirv_input", "-log=/tmp/log.txt"),
                          COUNTER_PASSTHROUGH_SIDE_FILES, "/usr/bin/ocloc writes other files");
    assert_passed_through(arena, edited(arena, "jit", "--eh-frame-hdr", "-Map=/tmp/app.map"),
                          COUNTER_PASSTHROUGH_SIDE_FILES, "/usr/bin/ld writes other files");
}

static void a_host_link_alone_is_no_device_link(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Jobs jobs = { 0 };
    Error err;
    assert_true(build(arena, " \"/usr/bin/ld\" \"-o\" \"app\" \"a.o\"\n", &jobs, &err));
    assert_false(jobs_have_device_link(&jobs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jit_link_expands_only_the_translator),
        cmocka_unit_test(an_aot_link_expands_ocloc_over_the_translators_results),
        cmocka_unit_test(an_archive_adds_a_host_link_and_a_job_for_each_member),
        cmocka_unit_test(an_expanding_job_has_only_the_inner_commands_arguments),
        cmocka_unit_test(the_banner_and_the_drivers_probes_are_no_warnings),
        cmocka_unit_test(random_temporary_names_leave_no_trace),
        cmocka_unit_test(a_list_that_ends_inside_an_argument_is_not_understood),
        cmocka_unit_test(an_argument_cannot_pose_as_a_temporary_file),
        cmocka_unit_test(an_unknown_tool_passes_through_by_name),
        cmocka_unit_test(an_unknown_use_of_llvm_foreach_passes_through),
        cmocka_unit_test(a_job_with_a_file_too_many_passes_through),
        cmocka_unit_test(a_host_link_alone_is_no_device_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
