#include "daemon/frontend/lookahead.h"

#include "daemon/action/queue.h"
#include "daemon/action/road.h"
#include "daemon/graph/job_action.h"

Lookahead lookahead_create(Graph *graph)
{
    return (Lookahead){ .graph = graph, .finished.arena = graph->arena };
}

void lookahead_set_images(Lookahead *lookahead, const Value *table)
{
    lookahead->images = (Row){ 0 };
    vec_each (row, &table->rows)
        vec_push(lookahead->graph->arena, &lookahead->images, row->items[0]);
}

static Action *find_finished(const Lookahead *lookahead, const Action *action)
{
    return map_get(&lookahead->finished, digest_hex(&action->key).text);
}

static bool note_finished(void *context, Action *action, Actions *ready, Error *err)
{
    (void)ready;
    (void)err;
    Lookahead *lookahead = context;
    const char *key = text_copy(lookahead->graph->arena, digest_hex(&action->key).text);
    map_put(&lookahead->finished, key, action);
    return true;
}

static bool works_on_an_image(const Lookahead *lookahead, const Job *job)
{
    if (job->inputs.count != 1)
        return false;
    const Value *input = graph_value(lookahead->graph, job->inputs.items[0]);
    vec_each (image, &lookahead->images)
        if ((*image)->blob && digest_equal(&(*image)->blob->id.digest, &input->blob->id.digest))
            return true;
    return false;
}

static Jobs guess_for_each_image(Lookahead *lookahead, const Job *job)
{
    Graph *graph = lookahead->graph;
    const char *name = job->inputs.items[0];
    Value *asked = graph_value(graph, name);
    Jobs guesses = { 0 };
    vec_each (image, &lookahead->images) {
        Job guess = *job;
        guess.item = name;
        guess.item_number = guesses.count;
        guess.prepared.is_trial = true;
        graph_set_value(graph, name, *image);
        guess.action = job_action_create(graph, &guess);
        vec_push(graph->arena, &guesses, guess);
    }
    graph_set_value(graph, name, asked);
    return guesses;
}

static bool perform_for_each_image(Lookahead *lookahead, const Job *job, Error *err)
{
    Graph *graph = lookahead->graph;
    Jobs guesses = guess_for_each_image(lookahead, job);
    Actions actions = { 0 };
    vec_each (guess, &guesses)
        vec_push(graph->arena, &actions, guess->action);
    /* A guess that fails is no error until the wrapper asks for it. */
    if (!actions_perform_growing(graph->session, &actions, note_finished, lookahead, err)
        && err->kind != ERR_TOOL)
        return false;
    lookahead->images = (Row){ 0 };
    vec_each (guess, &guesses)
        if (find_finished(lookahead, guess->action) == guess->action
            && !job_action_results(graph, guess, &lookahead->images, err))
            return false;
    return true;
}

bool lookahead_perform(Lookahead *lookahead, Job *job, Error *err)
{
    job->action = job_action_create(lookahead->graph, job);
    bool is_new_step = !find_finished(lookahead, job->action) && works_on_an_image(lookahead, job);
    if (is_new_step && !perform_for_each_image(lookahead, job, err))
        return false;
    Action *guessed = find_finished(lookahead, job->action);
    if (!guessed)
        return action_perform(lookahead->graph->session, job->action, err);
    job->action = guessed;
    return true;
}
