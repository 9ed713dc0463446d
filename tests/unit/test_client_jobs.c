/* Jobs in the client, with the test as the client: it takes the orders, and runs nothing. */
#include "daemon/request/client_jobs.h"
#include "tests/unit/unit.h"

#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    Services services;
    Peer peer;
    int client; /* its end of the connection */
    Session *session;
} Fixture;

static int set_up(void **state)
{
    Fixture *fixture = must_calloc(1, sizeof *fixture);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    peer_init(&fixture->peer, ends[0]);
    fixture->client = ends[1];
    fixture->services.policy = policy_private();
    fixture->session = session_create(&fixture->services, &fixture->peer);
    fixture->session->client_directory.path = "/client";
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    session_destroy(fixture->session);
    fd_close(&fixture->peer.socket);
    fd_close(&fixture->client);
    free(fixture);
    return 0;
}

/* Returns the client's end of the job's channel. */
static int start(Fixture *fixture, RunKind kind, const char *program, ClientJob *job)
{
    Arena *arena = fixture->session->arena;
    Strings words = strings_of(arena, program);
    AUTO_FRAME Frame frame = { 0 };
    Error err;
    assert_true(client_job_start(fixture->session, client_job_order(kind, &words), job, &err));
    assert_true(frame_receive(fixture->client, -1, -1, &frame, &err));
    const JobOrder *order = message_unpack(&frame, arena, &job_order__descriptor, &err);
    assert_string_equal(order->words[0], program);
    return dup(frame.fds[0]);
}

static void end(Fixture *fixture, int channel, int wait_status)
{
    JobOutcome outcome = { PROTOBUF_BASE(job_outcome), .wait_status = wait_status };
    Error err;
    assert_true(frame_send(
        channel, message_of(fixture->session->arena, MSG_JOB_ENDED, &outcome.base), -1, &err));
}

static void many_jobs_are_in_flight_and_end_in_any_order(void **state)
{
    enum { JOBS = 3 };
    ClientJob jobs[JOBS];
    int channels[JOBS];
    for (int i = 0; i < JOBS; i++)
        channels[i] = start(*state, RUN_ON_TERMINAL, "ld", &jobs[i]);
    for (int i = JOBS - 1; i >= 0; i--) {
        end(*state, channels[i], 10 + i);
        JobEvent ended;
        Error err;
        assert_true(client_job_await(&jobs[i], &ended, &err));
        assert_int_equal(ended.run.result.wait_status, 10 + i);
        client_job_finish(&jobs[i]);
        close(channels[i]);
    }
}

static void a_stopped_job_still_reports_its_end(void **state)
{
    ClientJob job;
    AUTO_CLOSE int channel = start(*state, RUN_ON_TERMINAL, "ld", &job);
    client_job_stop(&job);
    char byte;
    assert_int_equal(recv(channel, &byte, 1, MSG_DONTWAIT), 0);
    end(*state, channel, 9);
    client_job_finish(&job);
    assert_true(job.has_ended);
}

static void only_an_intercepted_job_may_make_calls(void **state)
{
    Fixture *fixture = *state;
    Arena *arena = fixture->session->arena;
    Strings call = strings_of(arena, "llvm-link", "a.bc");
    for (RunKind kind = RUN_ON_TERMINAL; kind <= RUN_INTERCEPTED; kind++) {
        AUTO_CLIENT_JOB job = NO_CLIENT_JOB;
        AUTO_CLOSE int channel = start(fixture, kind, "wrapper", &job);
        JobEvent next;
        Error err;
        assert_true(frame_send(channel, message_of_strings(arena, MSG_JOB_CALLS, &call), -1, &err));
        assert_int_equal(client_job_await(&job, &next, &err), kind == RUN_INTERCEPTED);
        if (kind == RUN_INTERCEPTED)
            assert_joined(arena, &next.call, "llvm-link|a.bc");
    }
}

static void a_client_that_leaves_cancels_the_wait(void **state)
{
    Fixture *fixture = *state;
    AUTO_CLIENT_JOB job = NO_CLIENT_JOB;
    AUTO_CLOSE int channel = start(fixture, RUN_ON_TERMINAL, "ld", &job);
    fd_close(&fixture->client);
    JobEvent ended;
    Error err;
    assert_false(client_job_await(&job, &ended, &err));
    assert_int_equal(err.kind, ERR_CANCELLED);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(many_jobs_are_in_flight_and_end_in_any_order),
        TEST(a_stopped_job_still_reports_its_end),
        TEST(only_an_intercepted_job_may_make_calls),
        TEST(a_client_that_leaves_cancels_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
