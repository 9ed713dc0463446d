/* A link must not wait long for a bad remote, yet a large object may take long on a good one. So a
 * deadline starts one silence ahead, and each byte earns it the time that the byte would take at
 * the least acceptable pace. It never lies more than one silence ahead, nor past its latest time.
 * Every wait here ends at that deadline, or when the request is cancelled. */
#include "cache/remote/channel.h"

#include "base/clock.h"

#include <poll.h>
#include <pthread.h>

/* A transfer slower than this runs out of time. */
enum { LEAST_BYTES_PER_SECOND = 128 * 1024 };

Deadline deadline_in(int64_t silence_ns, int64_t extra_for_data_ns, int cancel_fd)
{
    int64_t now = monotonic_ns();
    return (Deadline){ .at_ns = now + silence_ns,
                       .silence_ns = silence_ns,
                       .latest_ns = now + silence_ns + extra_for_data_ns,
                       .cancel_fd = cancel_fd,
                       .started_ns = now };
}

void deadline_postpone(Deadline *deadline, int64_t delay_ns)
{
    deadline->at_ns += delay_ns;
    deadline->latest_ns += delay_ns;
    deadline->started_ns += delay_ns;
}

/* The first second is not judged, since a connection starts slowly. */
static bool is_hopeless(const Deadline *deadline, int64_t now)
{
    int64_t elapsed = now - deadline->started_ns;
    return elapsed > NS_PER_SECOND
        && (double)elapsed * (double)deadline->size
               > (double)(deadline->latest_ns - deadline->started_ns) * (double)deadline->moved;
}

void deadline_note_data(Deadline *deadline, size_t size)
{
    int64_t now = monotonic_ns(), furthest = now + deadline->silence_ns;
    int64_t earned = deadline->at_ns + (int64_t)size * (NS_PER_SECOND / LEAST_BYTES_PER_SECOND);
    deadline->moved += size;
    if (is_hopeless(deadline, now))
        deadline->latest_ns = now;
    if (earned > furthest)
        earned = furthest;
    if (earned > deadline->latest_ns)
        earned = deadline->latest_ns;
    deadline->at_ns = earned;
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

Channel *channel_create(const Endpoint *endpoint)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    Channel *channel = must_calloc(1, sizeof *channel);
    *channel =
        (Channel){ .endpoint = endpoint, .multi = curl_multi_init(), .curl = curl_easy_init() };
    return channel;
}

void channel_destroy(Channel *channel)
{
    curl_multi_remove_handle(channel->multi, channel->curl);
    curl_easy_cleanup(channel->curl);
    curl_multi_cleanup(channel->multi);
    free(channel);
}

void channel_prepare(Channel *channel, const char *url)
{
    const Endpoint *endpoint = channel->endpoint;
    CURL *curl = channel->curl;
    curl_multi_remove_handle(channel->multi, curl);
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* Otherwise giving up would wait for a name lookup that hangs. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, channel->reason);
    curl_easy_setopt(curl, CURLOPT_PROXY, endpoint->proxy);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, endpoint->no_proxy);
    if (*endpoint->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, endpoint->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static RemoteStatus status_of(const Channel *channel, CURLcode code, Error *err)
{
    if (code == CURLE_OK)
        return REMOTE_OK;
    bool was_cut_off = code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR
                    || code == CURLE_GOT_NOTHING || code == CURLE_PARTIAL_FILE
                    || code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM
                    || code == CURLE_SEND_FAIL_REWIND;
    return remote_failure(err, was_cut_off ? REMOTE_BUSY : REMOTE_BROKEN, "%s",
                          *channel->reason ? channel->reason : curl_easy_strerror(code));
}

static RemoteStatus check_patience(const Deadline *deadline, bool is_cancelled, Error *err)
{
    if (is_cancelled)
        return remote_failure(err, REMOTE_CANCELLED, "cancelled");
    if (ms_until(deadline->at_ns) == 0)
        return remote_failure(err, REMOTE_BROKEN, "it is too slow");
    return REMOTE_OK;
}

RemoteStatus channel_perform(Channel *channel, Deadline *deadline, Error *err)
{
    curl_multi_add_handle(channel->multi, channel->curl);
    for (;;) {
        int count;
        CURLMcode code = curl_multi_perform(channel->multi, &count);
        const CURLMsg *message = curl_multi_info_read(channel->multi, &count);
        if (message)
            return status_of(channel, message->data.result, err);
        struct curl_waitfd cancel = { deadline->cancel_fd, CURL_WAIT_POLLIN, 0 };
        bool had_time = ms_until(deadline->at_ns);
        if (code == CURLM_OK)
            code = curl_multi_poll(channel->multi, &cancel, cancel.fd >= 0,
                                   ms_until(deadline->at_ns), NULL);
        if (code != CURLM_OK)
            return remote_failure(err, REMOTE_BROKEN, "%s", curl_multi_strerror(code));
        /* What arrived while this thread had no CPU is still read. */
        if (had_time && !cancel.revents)
            continue;
        RemoteStatus status = check_patience(deadline, cancel.revents, err);
        if (status != REMOTE_OK)
            return status;
    }
}

RemoteStatus channel_open_stream(Channel *channel, bool with_tls, Deadline *deadline, Error *err)
{
    LOCAL_ARENA(arena);
    channel_prepare(channel,
                    endpoint_origin(channel->endpoint, with_tls ? "https" : "http", arena));
    curl_easy_setopt(channel->curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(channel->curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    RemoteStatus status = channel_perform(channel, deadline, err);
    channel->is_stream = status == REMOTE_OK;
    return status;
}

/* After one attempt to move data: waits if that would have blocked. */
static RemoteStatus continue_stream(Channel *channel, CURLcode code, short events,
                                    Deadline *deadline, Error *err)
{
    if (code != CURLE_AGAIN)
        return status_of(channel, code, err);
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(channel->curl, CURLINFO_ACTIVESOCKET, &socket);
    RemoteStatus status = check_patience(deadline, false, err);
    struct pollfd watch[] = { { socket, events, 0 }, { deadline->cancel_fd, POLLIN, 0 } };
    poll(watch, COUNT_OF(watch), ms_until(deadline->at_ns));
    if (watch[1].revents)
        return check_patience(deadline, true, err);
    return status;
}

RemoteStatus channel_send(Channel *channel, Bytes bytes, Deadline *deadline, Error *err)
{
    RemoteStatus status = REMOTE_OK;
    for (size_t done = 0; done < bytes.size && status == REMOTE_OK;) {
        size_t sent = 0;
        CURLcode code = curl_easy_send(channel->curl, bytes.data + done, bytes.size - done, &sent);
        done += sent;
        deadline_note_data(deadline, sent);
        status = continue_stream(channel, code, POLLOUT, deadline, err);
    }
    return status;
}

RemoteStatus channel_receive(Channel *channel, char *block, size_t *size, Deadline *deadline,
                             Error *err)
{
    size_t capacity = *size;
    CURLcode code;
    RemoteStatus status;
    do {
        *size = 0;
        code = curl_easy_recv(channel->curl, block, capacity, size);
        status = continue_stream(channel, code, POLLIN, deadline, err);
    } while (code == CURLE_AGAIN && status == REMOTE_OK);
    deadline_note_data(deadline, *size);
    if (status == REMOTE_OK && deadline->at_ns == deadline->latest_ns)
        status = check_patience(deadline, false, err);
    if (status == REMOTE_OK && !*size)
        return remote_failure(err, REMOTE_BUSY, "it closed the connection");
    return status;
}
