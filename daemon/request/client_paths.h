/* What is at a path, as the client sees it: from its folder, with its rights and its mounts.
 *
 * The daemon looks for itself when there is no client any more, or one too old to be asked. A
 * shared daemon also does so for absolute paths, since its tools run in its own view and a client
 * may lie. Any thread. */
#pragma once

#include "base/path_facts.h"
#include "daemon/request/client_open.h"

typedef struct {
    const char *path;
    Look look;
    PathFacts facts; /* the answer */
} PathQuestion;

typedef VEC(PathQuestion *) PathQuestions;

bool client_paths_examine(Session *session, const PathQuestions *questions, Error *err);
/* Opens the files in that same view. `index` counts as in `paths`, and may come twice. */
bool client_paths_visit(Session *session, const Strings *paths, FileVisitor *visit, void *context,
                        Error *err);
