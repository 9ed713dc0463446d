/* The beginning and end of a link, for the counters, `explain`, `watch` and `status --follow`. */
#pragma once

#include "daemon/request/session.h"

/* `output` is as the user wrote it. */
void outcome_begin(Session *session, const char *output);
/* Names a file that the link reads, and what stands for its content. `watch` waits for these. */
void outcome_add_input(Session *session, const char *path, const Digest *content);
/* Names a module of the user's, so that `explain` can compare it with another link's. */
void outcome_add_code(Session *session, const char *label, const BlobId *code);
/* The reverse: false unless the key input is such a module. */
bool outcome_code_of(const KeyInput *key_input, BlobId *code);
/* For a link whose modules the store does not keep: the kernels whose images it had to build. */
void outcome_add_rebuilt(Session *session, const Strings *kernels);
#define KEY_INPUT_REBUILT "rebuilt"
/* The name of the setting that decides the hash function, and so every other key input's value. */
#define KEY_INPUT_REMOTE "remote"
/* The kind of a key input that changes with many others, and is blamed only if none has. */
#define KEY_INPUT_COMMANDS "commands"
/* Returns `ok`. Under the setting `require`, a link that would run uncached is ERR_INPUT. */
bool outcome_record(Session *session, bool ok, Error *err);
/* For a link that the client makes or has made without the cache, and so need not be passed
 * through. `err` is the ERR_PASSTHROUGH that says why. Fails only under `require`, and removes the
 * output. */
bool outcome_record_uncached(Session *session, Error *err);
/* The same for a command that only compiles, whose report has the outcome of a success. It is no
 * link for the counters or for `watch`. */
bool outcome_record_compile(Session *session, bool ok, const Error *err);
