/* Lookup and the queue, on a real store and scheduler, with no socket and no compiler. */
#include "base/lock.h"
#include "daemon/action/execute.h"
#include "daemon/action/queue.h"
#include "daemon/action/variants.h"
#include "daemon/server/startup.h"
#include "tests/unit/unit.h"

static const ActionKind kind = { .name = "test", .work = WORK_DEVICE };

typedef struct {
    Arena *arena;
    const char *directory;
    Services services;
    VEC(Session *) sessions;
    pthread_mutex_t mutex;
    pthread_barrier_t pair;
    Strings runs; /* the labels of the actions that have run, in order */
} Fixture;

static int set_up(void **state)
{
    Arena *arena = arena_create();
    Fixture *fixture = arena_new(arena, Fixture);
    const char *parent = getenv("TMPDIR");
    char *pattern = (char *)path_join(arena, parent ? parent : "/tmp", "syclink-actions-XXXXXX");
    *fixture = (Fixture){ .arena = arena,
                          .directory = mkdtemp(pattern),
                          .services.policy = policy_private(),
                          .mutex = PTHREAD_MUTEX_INITIALIZER };
    Settings *settings = &fixture->services.settings;
    settings_set_defaults(settings);
    settings->of[SETTING_DIR].text = fixture->directory;
    settings->of[SETTING_JOBS].number = 1;
    *state = fixture;
    Error err;
    return !services_start(&fixture->services, true, arena, &err);
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    vec_each (session, &fixture->sessions)
        session_destroy(*session);
    services_stop(&fixture->services);
    tree_remove(fixture->directory);
    arena_destroy(fixture->arena);
    return 0;
}

/* `variable` is its one NAME=VALUE, or NULL. */
static Session *new_session(Fixture *fixture, const char *variable)
{
    Session *session = session_create(&fixture->services, NULL);
    session->env = strings_of(session->arena, variable);
    vec_push(fixture->arena, &fixture->sessions, session);
    return session;
}

/* Like a tool that writes the value of FLAVOUR. It fails if its label is "bad". */
static bool run(Session *session, Action *action, Error *err)
{
    Fixture *fixture = action->context;
    LOCK(&fixture->mutex);
    vec_push(fixture->arena, &fixture->runs, action->label);
    if (text_equal(action->label, "bad")) {
        error_set(err, ERR_TOOL, "it is bad");
        return false;
    }
    const char *flavour = session_getenv(session, "FLAVOUR");
    vec_push(session->arena, &action->outputs,
             blob_from_bytes(session, bytes_of(flavour ? flavour : "plain")));
    Reads reads = { 0 };
    vec_push(session->arena, &reads, (Read){ READ_VARIABLE, "", "FLAVOUR" });
    action->discovered.reads = reads_encode(&reads, session->arena);
    return true;
}

static Action *new_action(Fixture *fixture, Session *session, const char *label)
{
    Action *action = action_create(session, &kind, label, run, fixture);
    action->key = digest_of(session->algorithm, bytes_of(label));
    return action;
}

/* Performs "a" in a new request, and gives its output. */
static const char *output_under(Fixture *fixture, const char *variable)
{
    Session *session = new_session(fixture, variable);
    Action *action = new_action(fixture, session, "a");
    Bytes content = { 0 };
    Error err;
    if (!action_perform(session, action, &err)
        || !blob_read(session, action->outputs.items[0], session->arena, &content, &err))
        fail_msg("%s", err.message);
    return content.data;
}

static void only_a_variable_that_was_read_causes_a_miss(void **state)
{
    Fixture *fixture = *state;
    assert_string_equal(output_under(fixture, NULL), "plain");
    assert_string_equal(output_under(fixture, "OTHER=1"), "plain");
    assert_int_equal(fixture->runs.count, 1);
    assert_string_equal(output_under(fixture, "FLAVOUR=mint"), "mint");
    assert_int_equal(fixture->runs.count, 2);
}

static void the_results_for_many_values_are_kept_side_by_side(void **state)
{
    enum { VALUES = 2 * VARIANT_LIMIT };
    Fixture *fixture = *state;
    for (int turn = 0; turn < 2 * VALUES; turn++) {
        const char *variable = text_format(fixture->arena, "FLAVOUR=%d", turn % VALUES);
        assert_string_equal(output_under(fixture, variable), strchr(variable, '=') + 1);
    }
    assert_int_equal(fixture->runs.count, VALUES);
}

static void neither_a_failure_nor_an_unstorable_result_is_found_again(void **state)
{
    Fixture *fixture = *state;
    for (int turn = 0; turn < 2; turn++) {
        Session *session = new_session(fixture, NULL);
        Action *unstorable = new_action(fixture, session, "once");
        unstorable->is_unstorable = true;
        Error err;
        assert_true(action_perform(session, unstorable, &err));
        assert_false(action_perform(session, new_action(fixture, session, "bad"), &err));
    }
    assert_joined(fixture->arena, &fixture->runs, "once|bad|once|bad");
}

static Actions new_actions(Fixture *fixture, Session *session, const char *labels)
{
    Actions actions = { 0 };
    Strings each = text_split(fixture->arena, labels, " ");
    vec_each (label, &each)
        vec_push(fixture->arena, &actions, new_action(fixture, session, *label));
    return actions;
}

static void a_queue_runs_equal_actions_once_and_hits_never(void **state)
{
    Fixture *fixture = *state;
    output_under(fixture, NULL);
    Session *session = new_session(fixture, NULL);
    Actions actions = new_actions(fixture, session, "b a b b");
    Error err;
    assert_true(actions_perform(session, &actions, &err));
    assert_joined(fixture->arena, &fixture->runs, "a|b");
    vec_each (action, &actions)
        assert_int_equal((*action)->outputs.count, 1);
}

/* Holds the first of a queue's two workers until the second has started too. */
static bool run_in_pairs(Session *session, Action *action, Error *err)
{
    Fixture *fixture = action->context;
    bool ok = run(session, action, err);
    pthread_barrier_wait(&fixture->pair);
    return ok;
}

static void a_queue_starts_with_the_longest_jobs(void **state)
{
    static const ActionKind nested = { .name = "nested", .work = WORK_NESTED };
    Fixture *fixture = *state;
    Session *session = new_session(fixture, NULL);
    Actions actions = new_actions(fixture, session, "3 1 6 2 5 4");
    vec_each (action, &actions) {
        (*action)->kind = &nested;
        (*action)->run = run_in_pairs;
        (*action)->estimate = (Estimate){ (uint64_t)(*(*action)->label - '0') * 100000, 1 };
    }
    pthread_barrier_init(&fixture->pair, NULL, 2);
    Error err;
    assert_true(actions_perform(session, &actions, &err));
    for (size_t first = 0; first < actions.count; first += 2)
        strings_sort(&(Strings){ .items = fixture->runs.items + first, .count = 2 });
    assert_joined(fixture->arena, &fixture->runs, "5|6|3|4|1|2");
}

/* "a" is followed by "ax", and that by "axx". */
static bool add_next_stage(void *context, Action *done, Actions *ready, Error *err)
{
    (void)err;
    Session *session = context;
    if (strlen(done->label) < 3)
        vec_push(
            session->arena, ready,
            new_action(done->context, session, text_format(session->arena, "%sx", done->label)));
    return true;
}

static void a_queue_grows_after_hits_and_misses_but_not_after_a_failure(void **state)
{
    Fixture *fixture = *state;
    output_under(fixture, NULL);
    Session *session = new_session(fixture, NULL);
    Actions good = new_actions(fixture, session, "a"), bad = new_actions(fixture, session, "bad");
    Error err;
    assert_true(actions_perform_growing(session, &good, add_next_stage, session, &err));
    assert_false(actions_perform_growing(session, &bad, add_next_stage, session, &err));
    assert_string_equal(err.message, "it is bad");
    assert_joined(fixture->arena, &fixture->runs, "a|ax|axx|bad");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_a_variable_that_was_read_causes_a_miss),
        TEST(the_results_for_many_values_are_kept_side_by_side),
        TEST(neither_a_failure_nor_an_unstorable_result_is_found_again),
        TEST(a_queue_runs_equal_actions_once_and_hits_never),
        TEST(a_queue_starts_with_the_longest_jobs),
        TEST(a_queue_grows_after_hits_and_misses_but_not_after_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
