/* All cacheable work is an action: a key stands for its tool, options and inputs, and its result is
 * blobs, a little metadata and what the tool printed. execute.h says how one is performed. */
#pragma once

#include "cache/key.h"
#include "daemon/request/blob.h"
#include "daemon/request/reads.h"

typedef enum {
    WORK_BOOKKEEPING, /* takes a slot, but a link that needs only this is still a hit */
    WORK_DEVICE,
    WORK_PASS,   /* of a compile; slot.c says when it may run */
    WORK_NESTED, /* performs other actions, and so takes no slot of its own */
} WorkKind;

/* How a job's time and memory are foreseen. estimate.c has the figures. */
typedef enum {
    ESTIMATE_AS_SCAN,    /* it only reads its inputs; from their size */
    ESTIMATE_AS_COMPILE, /* from its last run, or else from its inputs' size */
    ESTIMATE_AS_AOT,     /* likewise, at the far higher rates of a vendor's compiler */
} EstimateRule;

typedef struct {
    const char *name;
    WorkKind work;
    EstimateRule estimate;
    /* Whether results go to and from the remote cache. The steps between a link and its images do
     * not: they are large, and are the same on another machine only when the whole link is. */
    bool is_shared;
    bool is_never_stored; /* a pass, or a nested one that is quickly made from its parts */
    bool may_run_on_node; /* such an action has a `tool_job` */
    bool shows_progress;
    Counter built, reused; /* COUNTER_NONE where they are not counted */
} ActionKind;

typedef struct {
    uint64_t time_us, memory;
} Estimate;

typedef struct Action Action;

/* Fills in the action's outputs, metadata and transcript, and what it has read. A failed tool's
 * transcript counts too. */
typedef bool ActionRun(Session *session, Action *action, Error *err);
/* Fills in the same from what is cached of other actions, or returns false and changes nothing. */
typedef bool ActionDerive(Session *session, Action *action);

struct Action {
    /* What is to be done. */
    const ActionKind *kind;
    const char *label; /* for people, and to find the last job like it */
    Strings options;   /* of its tool, if any; a job with others is not like it */
    Digest key;
    Blobs inputs; /* pinned before `run` is called */
    ActionRun *run;
    ActionDerive *derive;           /* tried before `run`; may be NULL */
    void *context;                  /* for `run` */
    const struct ToolJob *tool_job; /* when it is one run of a vendor's tool; else NULL */
    bool is_prefetch;               /* it is performed on a guess; see execute.h */
    bool has_intermediates;         /* its bitcode is only for the next step; see execute.c */

    /* Its result. */
    Blobs outputs;
    Bytes metadata;   /* small results, in a form that its kind defines */
    Bytes transcript; /* printed again on a hit */
    DiscoveredInputs discovered;
    uint64_t cost_us; /* of the work itself, whether it was done now or earlier */
    uint64_t peak_memory;
    bool is_unstorable; /* a hit would not equal another run, so it serves this link alone */
    bool reused;

    /* The state of its execution. */
    Digest local_key, remote_key; /* of its variant in the store, and on the remote */
    Estimate estimate;            /* zero until it is first needed */
    bool was_sought_remotely;
    const atomic_bool *is_dropped; /* for a pass: it need not wait for its turn any longer */
    bool may_overlap; /* for a pass: its memory is known, so another may run beside it */
    bool runs_alone;  /* for a second try, after it was killed */
};

typedef VEC(Action *) Actions;

/* The caller sets the key, and adds the inputs. */
Action *action_create(Session *session, const ActionKind *kind, const char *label, ActionRun *run,
                      void *context);
Key action_key_start(const Session *session, const ActionKind *kind);

/* Adds the transcripts, costs and reads of `parts` to a nested action's own. Also after
 * a failure. */
void action_absorb(Session *session, Action *whole, const Actions *parts);
/* Only the reads, and that a part cannot be stored. */
void action_absorb_reads(Session *session, Action *whole, const Actions *parts);

void actions_print_transcripts(Session *session, const Actions *actions);
