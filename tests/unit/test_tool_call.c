/* The commands of clang-linker-wrapper, whose temporary files are in /t here. Those of DPC++ 2026
 * cannot be run by any test, so this is where they are shown to be understood or left alone. */
#include "daemon/frontend/linker_wrapper.h"
#include "tests/unit/unit.h"

static CallKind read_call(Arena *arena, const char *command, Job *job)
{
    Strings call = text_split(arena, command, " ");
    return tool_call_read(arena, &call, "/t", job);
}

static void a_device_tool_becomes_a_job_with_its_files(void **state)
{
    (void)state;
    static const struct {
        const char *command;
        JobRole role;
        const char *inputs, *output;
    } cases[] = {
        { "/bin/llvm-link /t/a.bc /t/b.bc -o /t/c.bc", JOB_LINK, "a.bc b.bc", "c.bc" },
        { "/bin/ocloc -device pvc -output /t/b.out -file /t/a.spv", JOB_AOT, "a.spv", "b.out" },
        { "/bin/ptxas --output-file /t/b.cubin /t/a.s", JOB_AOT, "a.s", "b.cubin" },
        { "/bin/fatbinary --create /t/c.fatbin --image=profile=sm_90,file=/t/b.cubin", JOB_PACK,
          "b.cubin", "c.fatbin" },
        { "/bin/clang -o /t/b.img --target=amdgcn-amd-amdhsa /t/a.bc", JOB_TO_GPU_CODE, "a.bc",
          "b.img" },
        { "/bin/clang -o /t/b.img --target=amdgpu9.00-amd-amdhsa /t/a.bc", JOB_TO_GPU_CODE, "a.bc",
          "b.img" },
        { "/bin/clang -c -o /t/b.o /t/a.bc", JOB_COMPILE_WRAPPER, "a.bc", "b.o" },
    };
    LOCAL_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Job job;
        assert_int_equal(read_call(arena, cases[i].command, &job), CALL_DEVICE_JOB);
        assert_int_equal(job.row->role, cases[i].role);
        assert_string_equal(strings_join(arena, &job.inputs, " "), cases[i].inputs);
        assert_string_equal(strings_join(arena, &job.outputs, " "), cases[i].output);
    }
}

static void what_cannot_be_followed_is_left_to_the_wrapper(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "/bin/clang-sycl-linker /t/a.bc -o /t/b.img",
        "/bin/clang --target=spirv64 -c -o /t/b.o /t/a.bc",
        "/bin/llvm-link @/t/inputs.rsp -o /t/c.bc",
        "/bin/llvm-link /t/a.bc -o kept.bc",
        "/bin/llvm-link /t/inner/a.bc -o /t/c.bc",
        "/bin/llvm-link /t/a.bc -o /t/a.bc",
        "/bin/llvm-link /t/a.bc",
    };
    LOCAL_ARENA(arena);
    Job job;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_int_equal(read_call(arena, commands[i], &job), CALL_UNKNOWN);
    assert_int_equal(read_call(arena, "/bin/ld -o app /t/a.o", &job), CALL_HOST_WORK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_tool_becomes_a_job_with_its_files),
        cmocka_unit_test(what_cannot_be_followed_is_left_to_the_wrapper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
