/* Keys are known by small numbers. A follower waits in a thread of its own, and the test goes on
 * once flights_waiting counts it. */
#include "base/clock.h"
#include "daemon/schedule/flights.h"
#include "tests/unit/programs.h"

#include <sched.h>
#include <unistd.h>

enum { CLIENTS = 6, KEYS = 4, HANG_SECONDS = 120 };

typedef struct {
    Flights *flights;
    Cancellation cancellation;
    Quota quota;
    Digest key;
    Flight flight;
    pthread_t thread;
    bool has_thread, leads;
    atomic_bool has_returned;
    Error err;
} Client;

typedef struct {
    Flights *flights;
    Client clients[CLIENTS];
    _Atomic int64_t held_up_since_ns;
    Arena *arena;
} Fixture;

static Digest key_of(unsigned number)
{
    return (Digest){ .algorithm = DIGEST_XXH3, .value = { (uint8_t)number } };
}

static bool try_to_lead(Client *client, unsigned number)
{
    Digest key = key_of(number);
    client->leads = flight_try_begin(client->flights, &client->quota, &key, &client->flight);
    return client->leads;
}

static void *begin(void *context)
{
    Client *client = context;
    client->leads =
        flight_begin(client->flights, &client->quota, &client->key, &client->flight, &client->err);
    client->has_returned = true;
    return NULL;
}

/* Whether it has to wait. */
static bool follow(Client *client, unsigned number)
{
    unsigned waiting = flights_waiting(client->flights);
    client->key = key_of(number);
    assert_int_equal(pthread_create(&client->thread, NULL, begin, client), 0);
    client->has_thread = true;
    while (!client->has_returned && flights_waiting(client->flights) == waiting)
        sched_yield();
    return !client->has_returned;
}

/* Whether it has become a leader. */
static bool join(Client *client)
{
    if (client->has_thread)
        pthread_join(client->thread, NULL);
    client->has_thread = false;
    return client->leads;
}

static void end(Client *client)
{
    if (join(client))
        flight_end(&client->flight);
    client->leads = false;
}

static void abandon(Client *client)
{
    flights_abandon(client->flights, &client->quota);
}

static int set_up(void **state)
{
    Fixture *fixture = must_calloc(1, sizeof *fixture);
    fixture->arena = arena_create();
    fixture->flights = flights_create(fixture->arena);
    for (Client *client = fixture->clients; client < fixture->clients + CLIENTS; client++) {
        client->flights = fixture->flights;
        cancellation_init(&client->cancellation);
        quota_init(&client->quota, &client->cancellation, NULL, NULL);
    }
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        abandon(&fixture->clients[i]);
    for (size_t i = 0; i < CLIENTS; i++)
        end(&fixture->clients[i]);
    for (size_t i = 0; i < CLIENTS; i++)
        cancellation_destroy(&fixture->clients[i].cancellation);
    arena_destroy(fixture->arena);
    free(fixture);
    return 0;
}

static Client *client_at(void **state, size_t number)
{
    Fixture *fixture = *state;
    return &fixture->clients[number];
}

static void a_key_has_one_leader_at_a_time(void **state)
{
    Client *first = client_at(state, 0), *second = client_at(state, 1);
    assert_true(try_to_lead(first, 0));
    assert_false(try_to_lead(second, 0));
    assert_true(try_to_lead(client_at(state, 2), 1));
    end(first);
    assert_true(try_to_lead(second, 0));
}

static void a_follower_waits_for_its_own_key_alone(void **state)
{
    Client *leader = client_at(state, 0), *other = client_at(state, 1);
    Client *follower = client_at(state, 2);
    assert_true(try_to_lead(leader, 0));
    assert_false(follow(other, 1));
    assert_true(follow(follower, 0));
    end(other);
    assert_int_equal(flights_waiting(leader->flights), 1);
    end(leader);
    assert_true(join(follower));
    assert_int_equal(flights_waiting(leader->flights), 0);
}

static void a_cancelled_leader_hands_over_to_one_follower_at_a_time(void **state)
{
    Client *leader = client_at(state, 0), *a = client_at(state, 1), *b = client_at(state, 2);
    assert_true(try_to_lead(leader, 0));
    assert_true(follow(a, 0));
    assert_true(follow(b, 0));
    quota_cancel(&leader->quota);
    end(leader);
    while (!a->has_returned && !b->has_returned)
        sched_yield();
    Client *heir = a->has_returned ? a : b;
    assert_true(join(heir));
    assert_int_equal(flights_waiting(leader->flights), 1);
    end(heir);
    assert_true(join(heir == a ? b : a));
}

static void a_follower_whose_client_has_left_stops_waiting(void **state)
{
    Client *leader = client_at(state, 0), *follower = client_at(state, 1);
    assert_true(try_to_lead(leader, 0));
    assert_true(follow(follower, 0));
    abandon(follower);
    assert_false(join(follower));
    assert_int_equal(follower->err.kind, ERR_CANCELLED);
    assert_int_equal(flights_waiting(leader->flights), 0);
    assert_false(leader->cancellation.is_set);
}

static void a_cancelled_quota_begins_nothing(void **state)
{
    Client *cancelled = client_at(state, 0);
    quota_cancel(&cancelled->quota);
    assert_false(follow(cancelled, 0));
    assert_false(join(cancelled));
    assert_true(try_to_lead(client_at(state, 1), 0));
}

static void abandoned_work_goes_on_until_its_last_follower_leaves(void **state)
{
    Client *leader = client_at(state, 0), *a = client_at(state, 1), *b = client_at(state, 2);
    assert_true(try_to_lead(leader, 0));
    assert_true(follow(a, 0));
    assert_true(follow(b, 0));
    abandon(leader);
    abandon(a);
    assert_false(leader->cancellation.is_set);
    abandon(b);
    assert_true(leader->cancellation.is_set);
}

static void an_abandoned_leader_is_cancelled_once_the_wanted_work_is_done(void **state)
{
    Client *leader = client_at(state, 0), *follower = client_at(state, 1);
    assert_true(try_to_lead(leader, 0));
    assert_true(follow(follower, 0));
    abandon(leader);
    assert_false(leader->cancellation.is_set);
    end(leader);
    assert_true(leader->cancellation.is_set);
    assert_true(join(follower));
}

static void only_a_follower_in_the_foreground_brings_its_leader_there(void **state)
{
    Client *leader = client_at(state, 0), *background = client_at(state, 1);
    leader->quota.in_background = true;
    background->quota.in_background = true;
    assert_true(try_to_lead(leader, 0));
    assert_true(follow(background, 0));
    assert_true(leader->quota.in_background);
    assert_true(follow(client_at(state, 2), 0));
    assert_false(leader->quota.in_background);
}

static void a_leader_that_its_client_holds_up_for_long_is_passed(void **state)
{
    Fixture *fixture = *state;
    Client *leader = client_at(state, 0), *second = client_at(state, 1);
    leader->quota.held_up_since_ns = &fixture->held_up_since_ns;
    assert_true(try_to_lead(leader, 0));
    assert_false(try_to_lead(second, 0));
    /* A time in the future stays recent however slowly the test runs. */
    fixture->held_up_since_ns = monotonic_ns() + HANG_SECONDS * NS_PER_SECOND;
    assert_false(try_to_lead(second, 0));
    fixture->held_up_since_ns = monotonic_ns() - 2 * NS_PER_SECOND;
    assert_true(try_to_lead(second, 0));
    assert_false(try_to_lead(client_at(state, 2), 0));
}

/* Clients that race for every key, and build what the store lacks. Some leave on the way. */
typedef struct {
    pthread_barrier_t start;
    Fixture *fixture;
    unsigned seed;
    atomic_uint next_client, violations, leaders[KEYS];
    unsigned builds[KEYS]; /* the store, which nothing but the flights guards */
} Race;

static void build_if_missing(Race *race, Client *client, unsigned number)
{
    race->violations += ++race->leaders[number] > 1;
    if (!race->builds[number]) {
        sched_yield();
        if (!client->cancellation.is_set)
            race->builds[number]++;
    }
    race->leaders[number]--;
}

static void *ask_for_every_key(void *context)
{
    Race *race = context;
    unsigned own_number = race->next_client++;
    Client *client = &race->fixture->clients[own_number];
    uint64_t random = race->seed * CLIENTS + own_number;
    unsigned first_key = draw(&random, KEYS);
    pthread_barrier_wait(&race->start);
    for (unsigned i = 0; i < KEYS; i++) {
        unsigned number = (first_key + i) % KEYS;
        Digest key = key_of(number);
        Flight flight;
        if (!flight_begin(client->flights, &client->quota, &key, &flight, &client->err)) {
            race->violations += !client->quota.is_abandoned;
            break;
        }
        /* Client 0 always stays, so every key is wanted. */
        if (draw(&random, 6) == 0)
            abandon(&race->fixture->clients[1 + draw(&random, CLIENTS - 1)]);
        build_if_missing(race, client, number);
        race->violations += !race->builds[number] && !client->quota.is_abandoned;
        flight_end(&flight);
    }
    return NULL;
}

static void racing_clients_build_each_key_once_and_all_who_stay_get_it(void **state)
{
    for (unsigned seed = 0; seed < 50; seed++) {
        tear_down(state);
        set_up(state);
        Race race = { .fixture = *state, .seed = seed };
        pthread_barrier_init(&race.start, NULL, CLIENTS);
        pthread_t threads[CLIENTS];
        for (size_t i = 0; i < CLIENTS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, ask_for_every_key, &race), 0);
        for (size_t i = 0; i < CLIENTS; i++)
            pthread_join(threads[i], NULL);
        pthread_barrier_destroy(&race.start);
        check(seed, race.violations == 0);
        check(seed, flights_waiting(race.fixture->flights) == 0);
        for (size_t number = 0; number < KEYS; number++)
            check(seed, race.builds[number] == 1);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    alarm(HANG_SECONDS); /* a thread that is never woken must fail the test */
    const struct CMUnitTest tests[] = {
        TEST(a_key_has_one_leader_at_a_time),
        TEST(a_follower_waits_for_its_own_key_alone),
        TEST(a_cancelled_leader_hands_over_to_one_follower_at_a_time),
        TEST(a_follower_whose_client_has_left_stops_waiting),
        TEST(a_cancelled_quota_begins_nothing),
        TEST(abandoned_work_goes_on_until_its_last_follower_leaves),
        TEST(an_abandoned_leader_is_cancelled_once_the_wanted_work_is_done),
        TEST(only_a_follower_in_the_foreground_brings_its_leader_there),
        TEST(a_leader_that_its_client_holds_up_for_long_is_passed),
        TEST(racing_clients_build_each_key_once_and_all_who_stay_get_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
