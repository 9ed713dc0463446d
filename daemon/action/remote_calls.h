/* All that execute.c knows of the remote cache and the cluster. None of these can fail a link. Any
 * thread. */
#pragma once

#include "daemon/action/action.h"

enum { DOWNLOADS_AT_ONCE = 16 };

typedef struct RemoteCalls {
    /* Whether this request has a remote cache that takes results of the kind. */
    bool (*shares)(const Session *session, const ActionKind *kind);
    /* On a hit, fills in the action's result, with its outputs checked and pinned. `width` is how
     * many blobs it may fetch at once. */
    bool (*download)(Session *session, Action *action, size_t width);
    /* Queues a finished action, whose outputs are pinned, if it is one to share. */
    void (*upload)(Session *session, const Action *action, const Record *record);
    /* The same for one that was found in the store, and its parts. It waits for nothing. */
    void (*upload_if_lacking)(Session *session, const Action *action);
    /* For a nested action that is shared: how many shared results the request has used before it
     * runs, and then that those since `first` are its parts. */
    size_t (*count_parts)(Session *session);
    void (*save_parts)(Session *session, const Action *whole, size_t first);
    /* Whether a node ran the action, whose inputs are pinned. */
    bool (*run_on_node)(Session *session, Action *action);
    /* How many more actions of the kind can be under way, beyond the local slots. */
    size_t (*extra_slots)(const Session *session, const ActionKind *kind);
} RemoteCalls;
