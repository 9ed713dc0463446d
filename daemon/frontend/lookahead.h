/* clang-linker-wrapper finishes one image before it starts the next. When it asks for a step on one
 * image, we guess that it will ask the same for the others, and do them all in parallel. A guess
 * counts only if its key equals that of a later call. */
#pragma once

#include "daemon/graph/graph.h"

typedef struct {
    Graph *graph;
    Row images;   /* as the last step that was guessed, or sycl-post-link, has left them */
    Map finished; /* the guesses that have succeeded, by their keys */
} Lookahead;

Lookahead lookahead_create(Graph *graph);
/* Takes the images from a table of sycl-post-link's. */
void lookahead_set_images(Lookahead *lookahead, const Value *table);
/* Sets the action of a prepared job, and performs it unless a guess already has. */
bool lookahead_perform(Lookahead *lookahead, Job *job, Error *err);
