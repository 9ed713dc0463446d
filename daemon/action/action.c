#include "daemon/action/action.h"

#include "base/map.h"

Action *action_create(Session *session, const ActionKind *kind, const char *label, ActionRun *run,
                      void *context)
{
    Action *action = arena_new(session->arena, Action);
    *action = (Action){ .kind = kind, .label = label, .run = run, .context = context };
    return action;
}

Key action_key_start(const Session *session, const ActionKind *kind)
{
    /* Results without this field lack their discovered inputs, and a tool may have cut them
     * short. */
    enum { RECORD_FORM = 2 };
    Key key = key_start(session->arena, session->algorithm, kind->name);
    key_number(&key, "form", RECORD_FORM);
    return key;
}

void action_absorb_reads(Session *session, Action *whole, const Actions *parts)
{
    Reads reads = { 0 };
    Map absorbed = { .arena = session->arena };
    reads_decode(whole->discovered.reads, session->arena, &reads);
    vec_each (item, parts) {
        const Action *part = *item;
        whole->is_unstorable |= part->is_unstorable;
        /* The runs of one tool nearly always read the same. */
        if (part->discovered.reads.size && !map_find(&absorbed, part->discovered.reads)) {
            map_set(&absorbed, part->discovered.reads, *item);
            reads_decode(part->discovered.reads, session->arena, &reads);
        }
    }
    if (absorbed.count)
        whole->discovered.reads = reads_encode(&reads, session->arena);
}

void action_absorb(Session *session, Action *whole, const Actions *parts)
{
    Buffer transcript = { .arena = session->arena };
    buffer_add(&transcript, whole->transcript.data, whole->transcript.size);
    vec_each (part, parts) {
        buffer_add(&transcript, (*part)->transcript.data, (*part)->transcript.size);
        whole->cost_us += (*part)->cost_us;
    }
    whole->transcript = buffer_bytes(&transcript);
    action_absorb_reads(session, whole, parts);
}

void actions_print_transcripts(Session *session, const Actions *actions)
{
    vec_each (action, actions)
        session_print_transcript(session, (*action)->transcript);
}
