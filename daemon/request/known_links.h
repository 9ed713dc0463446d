/* The last link of each output, remembered so that `watch` or a compile can send it again.
 *
 * The store keeps the command, its directory and its inputs. The environment may hold passwords, so
 * it stays in this process's memory. Where it is not known, the link is sent with the sender's own.
 * Any thread. */
#pragma once

#include "daemon/request/session.h"

typedef struct {
    const char *output; /* absolute */
    Request request;    /* without an environment, it has only the settings that shape the output */
    Strings inputs;
    Strings archived_code; /* as in its report */
} KnownLink;

typedef VEC(KnownLink) KnownLinks;

/* An output's name in the store's notes: its absolute path, tidied. "" stands for the last link. */
Bytes known_link_name(const Session *session, const char *output);

/* The user's notes on outputs, unpacked as the topic's message in cache/notes.proto. One that is
 * absent or malformed is NULL. */
typedef struct {
    const char *output;
    const void *message;
} OutputNote;

typedef VEC(OutputNote) OutputNotes;

const void *output_note(Session *session, NoteTopic topic, const char *output);
/* Oldest first. Unless `file_name` is NULL, only those on outputs of that name. */
OutputNotes output_notes(Session *session, NoteTopic topic, const char *file_name);

/* Remembers the session's link, whose report is complete. */
void known_link_save(Session *session);
/* Those of the session's user. */
KnownLinks known_links_load(Session *session);
/* Whether a link of `output` has been saved since that time of the wall clock. */
bool known_link_is_since(Session *session, const char *output, int64_t since_ns);
