/* One connection to a remote, kept open between requests. libcurl makes it for every back end,
 * since it can bound the time of name lookups and TLS. One thread at a time. */
#pragma once

#include "cache/remote/endpoint.h"

#include <curl/curl.h>

typedef enum {
    REMOTE_OK,
    REMOTE_ABSENT,
    REMOTE_UNFIT,  /* this object is damaged or too large; others may be fine */
    REMOTE_BUSY,   /* worth another try */
    REMOTE_BROKEN, /* unreachable, too slow, or it does not let us in */
    REMOTE_CANCELLED,
} RemoteStatus;

/* The request ran to its end, so the connection can serve another. */
static inline bool remote_status_is_answer(RemoteStatus status)
{
    return status == REMOTE_OK || status == REMOTE_ABSENT;
}

/* Describes the failure in `err`, and returns `status`. */
#define remote_failure(err, status, ...) (error_set((err), ERR_SYSTEM, __VA_ARGS__), (status))

/* Moving data pushes the time back, so that a large transfer lives and a trickle does not. */
typedef struct {
    int64_t at_ns;      /* when to give up, by the monotonic clock */
    int64_t silence_ns; /* it is never pushed further ahead than this */
    int64_t latest_ns;  /* nor past this */
    int cancel_fd;      /* -1 for none */
    uint64_t size;      /* if known: a pace that cannot move it all in time ends the wait early */
    uint64_t moved;     /* bytes so far */
    int64_t started_ns;
} Deadline;

Deadline deadline_in(int64_t silence_ns, int64_t extra_for_data_ns, int cancel_fd);
void deadline_postpone(Deadline *deadline, int64_t delay_ns);
void deadline_note_data(Deadline *deadline, size_t size);

typedef struct {
    const Endpoint *endpoint;
    CURLM *multi; /* holds the connection, and lets a wait be cancelled */
    CURL *curl;
    bool is_stream;               /* channel_open_stream has succeeded */
    char reason[CURL_ERROR_SIZE]; /* libcurl's words for its last failure */
} Channel;

/* Connects on first use. The endpoint must outlive it. */
Channel *channel_create(const Endpoint *endpoint);
void channel_destroy(Channel *channel);

/* Resets channel->curl to the options that all requests share. */
void channel_prepare(Channel *channel, const char *url);
/* Runs that request. REMOTE_OK means that the server answered, with whatever code. */
RemoteStatus channel_perform(Channel *channel, Deadline *deadline, Error *err);

/* For protocols other than HTTP. */
RemoteStatus channel_open_stream(Channel *channel, bool with_tls, Deadline *deadline, Error *err);
RemoteStatus channel_send(Channel *channel, Bytes bytes, Deadline *deadline, Error *err);
/* Waits for at least one byte. *size is the block's on entry. */
RemoteStatus channel_receive(Channel *channel, char *block, size_t *size, Deadline *deadline,
                             Error *err);
