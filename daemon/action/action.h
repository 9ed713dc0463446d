/* All cacheable work is an action, and every action takes one road:
 *
 *     in the store? -> already running? (wait for it) -> in the remote cache?
 *         -> run it on the cluster or in a slot -> store it, and upload it
 */
#pragma once

#include "cache/key.h"
#include "daemon/request/blob.h"
#include "daemon/request/reads.h"

typedef enum {
    WORK_BOOKKEEPING, /* takes a slot, but a link that needs only this is still a hit */
    WORK_DEVICE,
    WORK_NESTED, /* performs other actions, and so takes no slot of its own */
} WorkKind;

typedef struct {
    const char *name;
    WorkKind work;
    Counter built, reused;
} ActionKind;

/* An error's status when the job's process got SIGKILL. */
enum { STATUS_KILLED = 128 + 9 };

typedef struct Action Action;

/* Fills in the action's outputs, facts and transcript, and what it has read. A failed tool's
 * transcript counts too. */
typedef bool ActionRun(Session *session, Action *action, Error *err);

struct Action {
    const ActionKind *kind;
    const char *label;
    Digest key;
    Blobs inputs; /* pinned before `run` is called */
    ActionRun *run;
    void *context;

    Blobs outputs;
    Bytes facts, transcript;
    uint64_t cost_us; /* of the work itself, whether it was done now or earlier */
    uint64_t peak_memory;
    Conditions conditions;
    bool is_unstorable; /* a hit would not equal another run, so it serves this link alone */
    bool reused, was_sought_remotely;
    bool runs_alone;              /* for a second try, after it was killed */
    Digest local_key, remote_key; /* of its variant in the store, and on the remote */
};

typedef VEC(Action *) Actions;

/* The caller sets the key, and adds the inputs. */
Action *action_create(Session *session, const ActionKind *kind, const char *label, ActionRun *run,
                      void *context);
Key action_key_start(const Session *session, const ActionKind *kind);

bool action_perform(Session *session, Action *action, Error *err);
/* Looks all of them up, then runs the misses in parallel, the longest first. */
bool actions_perform(Session *session, const Actions *actions, Error *err);

/* Adds the transcripts, costs and reads of `parts` to a nested action's own. Also after a failure.
 */
void action_absorb(Session *session, Action *whole, const Actions *parts);
