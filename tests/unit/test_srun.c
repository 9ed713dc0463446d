/* What is made of the options in an executor's prefix, and of Slurm's list of an
 * allocation's CPUs. */
#include "daemon/cluster/slurm.h"
#include "tests/unit/unit.h"

#define NAMED "srun --job-name=syclink "
#define ONE_TASK "--nodes=1 --ntasks=1"

static void only_options_that_change_the_streams_are_left_out(void **state)
{
    (void)state;
    static const struct {
        const char *prefix, *expected;
    } cases[] = {
        { "ssh -l me -o a=b host", "ssh -l me -o a=b host" },
        { "ssh -l me host srun -l", "ssh -l me host " NAMED ONE_TASK " --mem=7M" },
        { "srun -vlQp build -olog", NAMED "-v -Q -p build " ONE_TASK " --mem=7M" },
        { "srun -plarge -uo log --mem 1G", NAMED "-plarge --mem 1G " ONE_TASK },
        { "srun --out log --input=none --mem-per-c=1G", NAMED "--mem-per-c=1G " ONE_TASK },
        { "srun --novel --label --qos low", NAMED "--novel --qos low " ONE_TASK " --mem=7M" },
        { "srun --mem-bind=local", NAMED "--mem-bind=local " ONE_TASK " --mem=7M" },
        { "srun --exclusive env -i", NAMED "--exclusive " ONE_TASK " --mem=7M env -i" },
        { "srun --exp A,B=1 -Q", NAMED "-Q " ONE_TASK " --export=A,B=1 --mem=7M" },
        { "srun -Qp a --time 5 -- env", NAMED "-Q -p a --time 5 " ONE_TASK " --mem=7M -- env" },
        { "srun -K1 --lab -c", NAMED "-K1 -c " ONE_TASK " --mem=7M" },
        { "srun -K bash -l", NAMED "-K " ONE_TASK " --mem=7M bash -l" },
    };
    LOCAL_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Strings words = text_split(arena, cases[i].prefix, " ");
        SrunPrefix prefix = srun_prefix_read(arena, &words);
        words = srun_prefix_write(arena, &prefix, 7, NULL);
        assert_string_equal(strings_join(arena, &words, " "), cases[i].expected);
    }
}

static void each_node_has_its_cpus_and_memory(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Strings env = strings_of(arena, "SLURM_JOB_ID=7", "SLURM_JOB_CPUS_PER_NODE=72(x2),36",
                             "SLURM_MEM_PER_CPU=10");
    Allocation allocation = allocation_read(arena, &env, 500);
    assert_int_equal(allocation.nodes.count, 3);
    assert_int_equal(allocation.nodes.items[1].cpus, 72);
    assert_int_equal(allocation.nodes.items[2].megabytes, 360);

    env.items[2] = "SLURM_STEP_ID=0";
    assert_int_equal(allocation_read(arena, &env, 500).nodes.items[2].megabytes, 500);

    env.items[1] = "SLURM_JOB_CPUS_PER_NODE=72,many";
    assert_int_equal(allocation_read(arena, &env, 500).nodes.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_options_that_change_the_streams_are_left_out),
        cmocka_unit_test(each_node_has_its_cpus_and_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
