#include "cache/remote/http.h"

#include "base/locations.h"

#include <stdio.h>

typedef struct {
    HttpExchange *exchange;
    Error *err;
    uint64_t moved;
    bool is_unfit;
} Transfer;

void http_choose_proxy(Endpoint *endpoint, const Strings *env)
{
    endpoint->proxy = text_equal(endpoint->scheme, "https")
                        ? first_variable(env, "https_proxy", "HTTPS_PROXY")
                        : first_variable(env, "http_proxy", NULL);
    endpoint->no_proxy = first_variable(env, "no_proxy", "NO_PROXY");
}

HttpExchange http_prepare(Channel *channel, const RemoteRequest *request)
{
    LOCAL_ARENA(arena);
    const Endpoint *endpoint = channel->endpoint;
    channel_prepare(channel, text_format(arena, "%s%s/%s",
                                         endpoint_origin(endpoint, endpoint->scheme, arena),
                                         endpoint->path, request->name));
    curl_easy_setopt(channel->curl, CURLOPT_USERAGENT,
                     text_format(arena, "syclink/%s", syclink_version));
    return (HttpExchange){ .channel = channel, .request = request };
}

static size_t on_body(char *data, size_t unit, size_t size, void *context)
{
    enum { COMPLAINT_READ_LIMIT = 64 * 1024 };
    (void)unit;
    Transfer *transfer = context;
    HttpExchange *exchange = transfer->exchange;
    const Receiver *receiver = exchange->request->receiver;
    curl_easy_getinfo(exchange->channel->curl, CURLINFO_RESPONSE_CODE, &exchange->code);
    if (!receiver || exchange->code != 200) {
        size_t used = strlen(exchange->complaint);
        snprintf(exchange->complaint + used, sizeof exchange->complaint - used, "%.*s", (int)size,
                 data);
        transfer->moved += receiver ? size : 0;
        return !receiver || transfer->moved < COMPLAINT_READ_LIMIT ? size : 0;
    }
    deadline_note_data(exchange->request->deadline, size);
    transfer->is_unfit =
        (transfer->moved += size) > receiver->limit
            ? !fail(transfer->err, ERR_SYSTEM, "an object is oversized")
            : !receiver->take(receiver->context, (Bytes){ data, size }, transfer->err);
    return transfer->is_unfit ? 0 : size;
}

static size_t on_send(char *block, size_t unit, size_t capacity, void *context)
{
    (void)unit;
    Transfer *transfer = context;
    Bytes content = transfer->exchange->request->content;
    size_t left = content.size - transfer->moved, size = left < capacity ? left : capacity;
    memcpy(block, content.data + transfer->moved, size);
    transfer->moved += size;
    deadline_note_data(transfer->exchange->request->deadline, size);
    return size;
}

/* libcurl sends a request again when the server has closed a kept connection. */
static int on_rewind(void *transfer, curl_off_t offset, int origin)
{
    (void)origin;
    ((Transfer *)transfer)->moved = (uint64_t)offset;
    return CURL_SEEKFUNC_OK;
}

static RemoteStatus status_of_code(const HttpExchange *exchange, Error *err)
{
    long code = exchange->code;
    bool is_get = exchange->request->receiver;
    if (is_get ? code == 200 : code / 100 == 2)
        return REMOTE_OK;
    if (is_get && (code == 404 || code == 410))
        return REMOTE_ABSENT;
    bool is_passing = code == 408 || code == 429 || code == 500 || (code >= 502 && code <= 504);
    const char *hint = code == 401 || code == 403 ? ": check the credentials"
                     : code == 413                ? ": raise the server's limit on uploads"
                     : code == 405                ? ": the server does not allow that"
                     : code / 100 == 3            ? ": redirects are not followed"
                                                  : "";
    /* bazel-remote answers 400 to an object over its limit. */
    RemoteStatus status = code == 413 || (code == 400 && !is_get) ? REMOTE_UNFIT
                        : is_passing                              ? REMOTE_BUSY
                                                                  : REMOTE_BROKEN;
    return remote_failure(err, status, "%s got HTTP %ld%s", is_get ? "GET" : "PUT", code, hint);
}

RemoteStatus http_perform(HttpExchange *exchange, Error *err)
{
    CURL *curl = exchange->channel->curl;
    Transfer transfer = { .exchange = exchange, .err = err };
    /* Waiting for "100 Continue" would cost each upload a round trip. Removing the Expect header
     * instead makes libcurl 7.88 sign S3 requests wrongly. */
    curl_easy_setopt(curl, CURLOPT_EXPECT_100_TIMEOUT_MS, 1L);
    struct curl_slist *headers = NULL;
    vec_each (header, &exchange->headers)
        headers = curl_slist_append(headers, *header);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    if (!exchange->request->receiver) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE,
                         (curl_off_t)exchange->request->content.size);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_send);
        curl_easy_setopt(curl, CURLOPT_READDATA, &transfer);
        curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_rewind);
        curl_easy_setopt(curl, CURLOPT_SEEKDATA, &transfer);
    }
    Error lost;
    RemoteStatus status = channel_perform(exchange->channel, exchange->request->deadline, &lost);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->code);
    curl_multi_remove_handle(exchange->channel->multi, curl);
    curl_slist_free_all(headers);
    if (transfer.is_unfit)
        return REMOTE_UNFIT;
    /* A server that refuses an upload may hang up before it has all been sent. */
    if (status == REMOTE_OK || (status == REMOTE_BUSY && exchange->code >= 400))
        return status_of_code(exchange, err);
    *err = lost;
    return status;
}
