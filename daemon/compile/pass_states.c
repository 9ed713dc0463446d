#include "daemon/compile/pass_states.h"

#include <assert.h>

PassStates pass_states_create(Arena *arena, size_t count, Integration guess)
{
    assert(count >= 2);
    return (PassStates){ .of = arena_array(arena, PassState, count),
                         .host = count - 1,
                         .guess = guess };
}

PassStates pass_states_without_host(Arena *arena)
{
    PassStates states = pass_states_create(arena, 2, (Integration){ 0 });
    states.of[states.host] = PASS_SUCCEEDED;
    return states;
}

bool pass_may_start(const PassStates *states, size_t pass)
{
    for (size_t earlier = 0; earlier < pass; earlier++)
        if (states->of[earlier] == PASS_WAITING)
            return false;
    bool has_files = pass != states->host || states->real.header || states->guess.header;
    return states->of[pass] == PASS_WAITING && has_files && !pass_states_are_decided(states);
}

void pass_start(PassStates *states, size_t pass)
{
    assert(pass_may_start(states, pass));
    states->of[pass] = PASS_RUNNING;
    if (pass != states->host)
        return;
    states->is_guessing = !states->real.header;
    states->given = states->is_guessing ? states->guess : states->real;
}

static void take_back_host_pass(PassStates *states)
{
    states->of[states->host] = PASS_WAITING;
    states->has_dropped_guess |= states->is_guessing;
    states->is_guessing = false;
    states->guess = (Integration){ 0 };
}

bool pass_end(PassStates *states, size_t pass, bool has_succeeded)
{
    if (pass == states->host && states->is_guessing && !has_succeeded)
        take_back_host_pass(states);
    if (pass == states->host && states->of[pass] == PASS_WAITING)
        return false;
    assert(states->of[pass] == PASS_RUNNING);
    /* Otherwise a guess would count unchecked. */
    assert(pass + 1 != states->host || !has_succeeded || states->real.header);
    states->of[pass] = has_succeeded ? PASS_SUCCEEDED : PASS_FAILED;
    return true;
}

void pass_states_learn_files(PassStates *states, Integration real, Integration as_seen)
{
    assert(states->of[states->host - 1] == PASS_RUNNING);
    states->real = real;
    if (states->of[states->host] != PASS_WAITING && states->given.header
        && !integration_equal(states->given, states->is_guessing ? as_seen : real))
        take_back_host_pass(states);
}

void pass_states_repeat_host(PassStates *states)
{
    assert(pass_states_first_unfinished(states) > states->host);
    states->is_guessing = false;
    take_back_host_pass(states);
}

size_t pass_states_first_unfinished(const PassStates *states)
{
    size_t pass = 0;
    while (pass <= states->host && states->of[pass] == PASS_SUCCEEDED)
        pass++;
    return pass;
}

bool pass_states_are_decided(const PassStates *states)
{
    size_t unfinished = pass_states_first_unfinished(states);
    return unfinished > states->host || states->of[unfinished] == PASS_FAILED;
}
