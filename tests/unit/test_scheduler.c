/* Each job waits in a thread of its own. The scheduler admits a job within the call that makes room
 * for it, so the test can read who runs as soon as that call returns. */
#include "daemon/schedule/scheduler.h"
#include "tests/unit/programs.h"

#include <sched.h>
#include <unistd.h>

enum { QUOTAS = 4, MOST_JOBS = 32, MEMORY = 100, HANG_SECONDS = 120 };
enum { A, B, C };

typedef struct {
    Scheduler *scheduler;
    Ticket ticket;
    pthread_t thread;
    bool is_joined, is_released;
    atomic_bool has_returned;
    bool was_admitted;
    Error err;
} Job;

typedef struct {
    Scheduler *scheduler;
    Cancellation cancellations[QUOTAS];
    Quota quotas[QUOTAS];
    Job jobs[MOST_JOBS]; /* oldest first */
    size_t job_count;
    Arena *arena;
} Fixture;

typedef enum { GONE, WAITING, RUNNING } Standing;

static void *acquire(void *context)
{
    Job *job = context;
    job->was_admitted = scheduler_acquire(job->scheduler, &job->ticket, &job->err);
    job->has_returned = true;
    return NULL;
}

/* Whether it got a slot. */
static bool join(Job *job)
{
    if (!job->is_joined)
        pthread_join(job->thread, NULL);
    job->is_joined = true;
    return job->was_admitted;
}

static void finish(Job *job)
{
    if (join(job) && !job->is_released)
        scheduler_release(job->scheduler, &job->ticket);
    job->is_released = true;
}

static void close_scheduler(Fixture *fixture)
{
    if (!fixture->scheduler)
        return;
    for (size_t i = 0; i < QUOTAS; i++)
        quota_cancel(&fixture->quotas[i]);
    for (size_t i = 0; i < fixture->job_count; i++)
        finish(&fixture->jobs[i]);
    for (size_t i = 0; i < QUOTAS; i++)
        cancellation_destroy(&fixture->cancellations[i]);
    arena_destroy(fixture->arena);
    memset(fixture, 0, sizeof *fixture);
}

static Fixture *open_scheduler(void **state, Place place, unsigned job_limit)
{
    Fixture *fixture = *state;
    close_scheduler(fixture);
    fixture->arena = arena_create();
    Scheduler *scheduler = scheduler_create(fixture->arena, place, job_limit, MEMORY);
    fixture->scheduler = scheduler;
    for (size_t i = 0; i < QUOTAS; i++) {
        cancellation_init(&fixture->cancellations[i]);
        quota_init(&fixture->quotas[i], &fixture->cancellations[i],
                   place == HERE ? scheduler : NULL, place == ON_CLUSTER ? scheduler : NULL);
    }
    return fixture;
}

static int set_up(void **state)
{
    *state = must_calloc(1, sizeof(Fixture));
    return 0;
}

static int tear_down(void **state)
{
    close_scheduler(*state);
    free(*state);
    return 0;
}

typedef struct {
    const Ticket *ticket;
    Standing standing;
} Search;

static void look_at_ticket(void *context, const Ticket *ticket)
{
    Search *search = context;
    if (ticket == search->ticket)
        search->standing = ticket->admitted_ns ? RUNNING : WAITING;
}

static Standing standing(const Job *job)
{
    Search search = { &job->ticket, GONE };
    scheduler_each_ticket(job->scheduler, look_at_ticket, &search);
    return search.standing;
}

/* Returns once the scheduler has admitted, queued or refused the job. */
static Job *submit_ticket(Fixture *fixture, Ticket ticket)
{
    Job *job = &fixture->jobs[fixture->job_count++];
    job->scheduler = fixture->scheduler;
    job->ticket = ticket;
    assert_int_equal(pthread_create(&job->thread, NULL, acquire, job), 0);
    while (!job->has_returned && standing(job) == GONE)
        sched_yield();
    return job;
}

static Job *submit(Fixture *fixture, size_t quota, uint64_t memory)
{
    return submit_ticket(fixture, (Ticket){ .quota = &fixture->quotas[quota], .memory = memory });
}

static Job *submit_compile(Fixture *fixture, size_t quota, uint64_t memory)
{
    return submit_ticket(
        fixture,
        (Ticket){ .quota = &fixture->quotas[quota], .memory = memory, .is_compile = true });
}

static void compiles_wait_for_memory_and_leave_the_slots_to_links(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 1);
    Job *first = submit_compile(fixture, A, 60);
    assert_int_equal(standing(submit(fixture, B, 0)), RUNNING);
    assert_int_equal(standing(submit_compile(fixture, B, 40)), RUNNING);
    Job *last = submit_compile(fixture, C, 1);
    assert_int_equal(standing(last), WAITING);
    finish(first);
    assert_int_equal(standing(last), RUNNING);
}

static void a_slot_is_idle_only_if_the_compiles_leave_it(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 2);
    Ticket extra = { .quota = &fixture->quotas[A], .memory = MEMORY };
    submit_compile(fixture, A, 1);
    assert_false(scheduler_acquire_idle(fixture->scheduler, &extra));
    extra.memory = 1;
    Job *other = submit_compile(fixture, B, 1);
    assert_false(scheduler_acquire_idle(fixture->scheduler, &extra));
    finish(other);
    assert_true(scheduler_acquire_idle(fixture->scheduler, &extra));
    scheduler_release(fixture->scheduler, &extra);
}

static void an_extra_pass_gives_its_slot_back_when_it_is_the_only_pass(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 2);
    Ticket extra = { .quota = &fixture->quotas[A], .is_extra_pass = true };
    Job *first = submit_compile(fixture, A, 1);
    assert_true(scheduler_acquire_idle(fixture->scheduler, &extra));
    submit(fixture, B, 0);
    Job *second = submit(fixture, B, 0);
    assert_int_equal(standing(second), WAITING);
    finish(first);
    assert_int_equal(standing(second), RUNNING);
    assert_int_equal(scheduler_load(fixture->scheduler).compiles, 1);
    assert_false(scheduler_await_quota(fixture->scheduler, extra.quota, 0));
    scheduler_release(fixture->scheduler, &extra);
    assert_true(scheduler_await_quota(fixture->scheduler, extra.quota, 0));
    assert_int_equal(scheduler_load(fixture->scheduler).compiles, 0);
}

static void jobs_over_the_limit_wait_and_start_oldest_first(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 1);
    Job *first = submit(fixture, A, 10);
    Job *second = submit(fixture, B, 20);
    Job *third = submit(fixture, A, 30);
    assert_true(join(first));
    SchedulerLoad load = scheduler_load(fixture->scheduler);
    assert_int_equal(load.running, 1);
    assert_int_equal(load.waiting, 2);
    assert_int_equal(load.memory_claimed, 10);
    finish(first);
    assert_int_equal(standing(second), RUNNING);
    assert_int_equal(standing(third), WAITING);
}

static void a_free_slot_goes_to_the_quota_with_the_fewest_jobs(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 2);
    Job *first = submit(fixture, A, 0);
    submit(fixture, A, 0);
    Job *of_large_link = submit(fixture, A, 0);
    Job *of_small_link = submit(fixture, B, 0);
    finish(first);
    assert_int_equal(standing(of_small_link), RUNNING);
    assert_int_equal(standing(of_large_link), WAITING);
}

static void nobody_overtakes_a_job_that_waits_for_memory(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 4);
    Job *first = submit(fixture, A, 60);
    Job *large = submit(fixture, B, MEMORY - 1);
    Job *small = submit(fixture, C, 1);
    assert_int_equal(standing(large), WAITING);
    assert_int_equal(standing(small), WAITING);
    finish(first);
    assert_int_equal(standing(large), RUNNING);
    assert_int_equal(standing(small), RUNNING);
}

static void a_job_larger_than_the_budget_runs_alone(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 4);
    Job *first = submit(fixture, A, 0);
    Job *huge = submit(fixture, B, MEMORY + 1);
    assert_int_equal(standing(huge), WAITING);
    finish(first);
    assert_int_equal(standing(huge), RUNNING);
    assert_int_equal(standing(submit(fixture, C, 0)), WAITING);
}

static void the_foreground_goes_before_an_older_job_in_the_background(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 1);
    fixture->quotas[B].in_background = true;
    Job *first = submit(fixture, A, 0);
    Job *background = submit(fixture, B, 0);
    Job *foreground = submit(fixture, A, 0);
    finish(first);
    assert_int_equal(standing(foreground), RUNNING);
    finish(foreground);
    assert_int_equal(standing(background), RUNNING);
}

static void the_background_leaves_a_slot_free_until_it_is_wanted(void **state)
{
    for (Place place = HERE; place < PLACE_COUNT; place++) {
        Fixture *fixture = open_scheduler(state, place, 2);
        fixture->quotas[A].in_background = true;
        assert_int_equal(standing(submit(fixture, A, 0)), RUNNING);
        Job *second = submit(fixture, A, 0);
        assert_int_equal(standing(second), WAITING);
        quota_bring_to_foreground(&fixture->quotas[A]);
        assert_int_equal(standing(second), RUNNING);
    }
}

static void an_allowance_holds_back_only_its_own_share(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 4);
    quota_set_allowance(&fixture->quotas[A], 1);
    submit(fixture, A, 0);
    Job *second = submit(fixture, A, 0);
    assert_int_equal(standing(second), WAITING);
    assert_int_equal(standing(submit(fixture, B, 0)), RUNNING);
    quota_set_allowance(&fixture->quotas[A], 2);
    assert_int_equal(standing(second), RUNNING);
}

static void an_allowance_does_not_count_on_the_cluster(void **state)
{
    Fixture *fixture = open_scheduler(state, ON_CLUSTER, 1);
    quota_set_allowance(&fixture->quotas[A], 0);
    assert_int_equal(standing(submit(fixture, A, 0)), RUNNING);
}

static void a_cancelled_waiter_leaves_and_lets_the_next_one_in(void **state)
{
    for (Place place = HERE; place < PLACE_COUNT; place++) {
        Fixture *fixture = open_scheduler(state, place, 4);
        submit(fixture, A, 60);
        Job *cancelled = submit(fixture, B, 60);
        Job *next = submit(fixture, C, 1);
        quota_cancel(&fixture->quotas[B]);
        assert_false(join(cancelled));
        assert_int_equal(cancelled->err.kind, ERR_CANCELLED);
        assert_int_equal(standing(cancelled), GONE);
        assert_true(join(next));
        assert_int_equal(scheduler_load(fixture->scheduler).waiting, 0);
    }
}

static void a_cancelled_quota_keeps_its_slots_and_gets_no_more(void **state)
{
    Fixture *fixture = open_scheduler(state, HERE, 2);
    Job *first = submit(fixture, A, 0);
    quota_cancel(&fixture->quotas[A]);
    assert_int_equal(standing(first), RUNNING);
    assert_false(join(submit(fixture, A, 0)));
}

static void a_cancellation_is_set_once_and_makes_its_descriptor_readable(void **state)
{
    Cancellation *cancellation = &open_scheduler(state, HERE, 1)->cancellations[A];
    Error err;
    uint64_t signals = 0;
    assert_true(cancellation_check(cancellation, &err));
    assert_int_equal(read(cancellation->fd, &signals, sizeof signals), -1);
    assert_true(cancellation_set(cancellation));
    assert_false(cancellation_set(cancellation));
    assert_false(cancellation_check(cancellation, &err));
    assert_int_equal(read(cancellation->fd, &signals, sizeof signals), sizeof signals);
    assert_int_equal(signals, 1);
}

static void take_random_step(Fixture *fixture, uint64_t *random)
{
    size_t quota = draw(random, QUOTAS);
    uint32_t choice = draw(random, 20);
    if (choice < 10) {
        submit(fixture, quota, draw(random, 8) ? draw(random, MEMORY / 2) : MEMORY + 1);
    } else if (choice < 17) {
        for (size_t i = draw(random, 4); i < fixture->job_count; i++)
            if (standing(&fixture->jobs[i]) == RUNNING) {
                finish(&fixture->jobs[i]);
                break;
            }
    } else if (choice < 19) {
        quota_bring_to_foreground(&fixture->quotas[quota]);
    } else {
        quota_cancel(&fixture->quotas[quota]);
    }
}

/* The limits hold, the counts are true, and a job waits only for a reason. */
static void check_budget(unsigned seed, const Fixture *fixture)
{
    SchedulerLoad load = scheduler_load(fixture->scheduler);
    unsigned running = 0, running_for[QUOTAS] = { 0 };
    uint64_t memory = 0;
    bool is_wanted = false, is_wanted_now = false, lacks_memory = false;
    for (size_t i = 0; i < fixture->job_count; i++) {
        const Job *job = &fixture->jobs[i];
        if (standing(job) == RUNNING) {
            running++;
            running_for[job->ticket.quota - fixture->quotas]++;
            memory += job->ticket.memory;
        }
    }
    for (size_t i = 0; i < fixture->job_count; i++) {
        const Job *job = &fixture->jobs[i];
        const Quota *quota = job->ticket.quota;
        unsigned its_running = running_for[quota - fixture->quotas];
        check(seed, its_running <= quota->allowance);
        if (standing(job) != WAITING || quota->cancellation->is_set
            || its_running == quota->allowance)
            continue;
        is_wanted = true;
        is_wanted_now |= !quota->in_background;
        lacks_memory |= memory + job->ticket.memory > MEMORY;
    }
    check(seed, running == load.running && memory == load.memory_claimed);
    check(seed, running <= load.job_limit);
    check(seed, memory <= MEMORY || running == 1);
    check(seed, !is_wanted || running > 0);
    check(seed, !is_wanted_now || running == load.job_limit || lacks_memory);
}

static void random_steps_neither_exceed_the_budget_nor_leave_it_idle(void **state)
{
    for (unsigned seed = 0; seed < 40; seed++) {
        uint64_t random = seed;
        Fixture *fixture = open_scheduler(state, HERE, 1 + draw(&random, 5));
        fixture->quotas[A].in_background = true;
        quota_set_allowance(&fixture->quotas[B], 1 + draw(&random, 2));
        for (size_t step = 0; step < MOST_JOBS; step++) {
            take_random_step(fixture, &random);
            check_budget(seed, fixture);
        }
    }
}

/* Workers that race each other, and keep their own account of what they hold. */
typedef struct {
    pthread_barrier_t start;
    Fixture *fixture;
    unsigned job_limit;
    atomic_uint next_worker, running, memory, violations;
    unsigned seed;
} Race;

enum { WORKERS = 8, JOBS_PER_WORKER = 10 };

static void *work(void *context)
{
    Race *race = context;
    Scheduler *scheduler = race->fixture->scheduler;
    unsigned worker = race->next_worker++;
    uint64_t random = race->seed * WORKERS + worker;
    Quota *quota = &race->fixture->quotas[worker % QUOTAS];
    pthread_barrier_wait(&race->start);
    for (size_t i = 0; i < JOBS_PER_WORKER; i++) {
        unsigned memory = draw(&random, MEMORY * 2 / 3);
        Ticket ticket = { .quota = quota, .memory = memory };
        Error err;
        if (!scheduler_acquire(scheduler, &ticket, &err)) {
            race->violations += !quota->cancellation->is_set;
            break;
        }
        race->violations += ++race->running > race->job_limit;
        race->violations += (race->memory += memory) > MEMORY;
        if (draw(&random, 40) == 0)
            quota_cancel(&race->fixture->quotas[draw(&random, QUOTAS)]);
        sched_yield();
        race->memory -= memory;
        race->running--;
        scheduler_release(scheduler, &ticket);
    }
    return NULL;
}

static void racing_workers_stay_within_the_budget_and_give_all_of_it_back(void **state)
{
    for (unsigned seed = 0; seed < 8; seed++) {
        Race race = { .seed = seed, .job_limit = 1 + seed % 4 };
        race.fixture = open_scheduler(state, HERE, race.job_limit);
        race.fixture->quotas[A].in_background = true;
        pthread_barrier_init(&race.start, NULL, WORKERS);
        pthread_t threads[WORKERS];
        for (size_t i = 0; i < WORKERS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, work, &race), 0);
        for (size_t i = 0; i < WORKERS; i++)
            pthread_join(threads[i], NULL);
        pthread_barrier_destroy(&race.start);
        SchedulerLoad load = scheduler_load(race.fixture->scheduler);
        check(seed, race.violations == 0);
        check(seed, load.running == 0 && load.waiting == 0 && load.memory_claimed == 0);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    alarm(HANG_SECONDS); /* a thread that is never woken must fail the test */
    const struct CMUnitTest tests[] = {
        TEST(jobs_over_the_limit_wait_and_start_oldest_first),
        TEST(a_free_slot_goes_to_the_quota_with_the_fewest_jobs),
        TEST(nobody_overtakes_a_job_that_waits_for_memory),
        TEST(a_job_larger_than_the_budget_runs_alone),
        TEST(compiles_wait_for_memory_and_leave_the_slots_to_links),
        TEST(a_slot_is_idle_only_if_the_compiles_leave_it),
        TEST(an_extra_pass_gives_its_slot_back_when_it_is_the_only_pass),
        TEST(the_foreground_goes_before_an_older_job_in_the_background),
        TEST(the_background_leaves_a_slot_free_until_it_is_wanted),
        TEST(an_allowance_holds_back_only_its_own_share),
        TEST(an_allowance_does_not_count_on_the_cluster),
        TEST(a_cancelled_waiter_leaves_and_lets_the_next_one_in),
        TEST(a_cancelled_quota_keeps_its_slots_and_gets_no_more),
        TEST(a_cancellation_is_set_once_and_makes_its_descriptor_readable),
        TEST(random_steps_neither_exceed_the_budget_nor_leave_it_idle),
        TEST(racing_workers_stay_within_the_budget_and_give_all_of_it_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
