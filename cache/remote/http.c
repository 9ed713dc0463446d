/* libcurl calls back with each piece of a body, and learns of our failures only as a short count.
 * So a Transfer records why we stopped, and http_perform decides in this order: an object that we
 * refused, then the server's status code, and only then a lost connection. A receiver sees nothing
 * but the body of a 200. */
#include "cache/remote/http.h"

#include "base/locations.h"

#include <stdio.h>

typedef struct {
    HttpExchange *exchange;
    Error *err;
    uint64_t moved; /* bytes received by a GET, or sent by a PUT */
    bool is_unfit;  /* we refused the object, and `err` says why */
} Transfer;

void http_choose_proxy(Endpoint *endpoint, const Strings *env)
{
    if (text_equal(endpoint->scheme, "https"))
        endpoint->proxy = first_variable(env, "https_proxy", "HTTPS_PROXY");
    else
        endpoint->proxy = first_variable(env, "http_proxy", NULL);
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

/* Keeps the start of a body that is not the object. Returns whether to read on. */
static bool take_complaint(Transfer *transfer, Bytes piece)
{
    enum { COMPLAINT_READ_LIMIT = 64 * 1024 };
    HttpExchange *exchange = transfer->exchange;
    size_t used = strlen(exchange->complaint);
    snprintf(exchange->complaint + used, sizeof exchange->complaint - used, "%.*s", (int)piece.size,
             piece.data);
    if (!exchange->request->receiver)
        return true;
    transfer->moved += piece.size;
    return transfer->moved < COMPLAINT_READ_LIMIT;
}

static bool take_object(Transfer *transfer, Bytes piece)
{
    const RemoteRequest *request = transfer->exchange->request;
    deadline_note_data(request->deadline, piece.size);
    transfer->moved += piece.size;
    /* Reading up to the limit first could use up the link's patience. -1 is an unknown size. */
    curl_off_t announced = -1;
    curl_easy_getinfo(transfer->exchange->channel->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T,
                      &announced);
    uint64_t limit = request->receiver->limit;
    if (transfer->moved > limit || (announced > 0 && (uint64_t)announced > limit))
        return fail(transfer->err, ERR_SYSTEM, "an object is oversized");
    return receiver_take(request->receiver, piece, transfer->err);
}

static size_t on_body(char *data, size_t unit, size_t size, void *context)
{
    (void)unit;
    Transfer *transfer = context;
    HttpExchange *exchange = transfer->exchange;
    Bytes piece = { data, size };
    curl_easy_getinfo(exchange->channel->curl, CURLINFO_RESPONSE_CODE, &exchange->code);
    bool is_object = exchange->request->receiver && exchange->code == 200;
    bool reads_on;
    if (is_object) {
        reads_on = take_object(transfer, piece);
        transfer->is_unfit = !reads_on;
    } else {
        reads_on = take_complaint(transfer, piece);
    }
    return reads_on ? size : 0;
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

static RemoteStatus status_of_refusal(long code, bool is_get)
{
    switch (code) {
    case 400: /* bazel-remote's answer to an object over its limit */
        return is_get ? REMOTE_BROKEN : REMOTE_UNFIT;
    case 413:
        return REMOTE_UNFIT;
    case 408:
    case 429:
    case 500:
    case 502:
    case 503:
    case 504:
    case 507: /* bazel-remote's answer while too many transfers have reserved its disk */
        return REMOTE_BUSY;
    default:
        return REMOTE_BROKEN;
    }
}

static const char *hint_for(long code)
{
    if (code == 401 || code == 403)
        return ": check the credentials";
    if (code == 413)
        return ": raise the server's limit on uploads";
    if (code == 405)
        return ": the server does not allow that";
    if (code == 507)
        return ": the server is short of disk space";
    if (code / 100 == 3)
        return ": redirects are not followed";
    return "";
}

/* As in Bazel's client, 204 is a miss too, and only these four codes accept an upload. */
static RemoteStatus status_of_code(const HttpExchange *exchange, Error *err)
{
    long code = exchange->code;
    bool is_get = exchange->request->receiver;
    if (is_get && code == 200)
        return REMOTE_OK;
    if (is_get && (code == 404 || code == 204 || code == 410))
        return REMOTE_ABSENT;
    if (!is_get && (code == 200 || code == 201 || code == 202 || code == 204))
        return REMOTE_OK;
    return remote_failure(err, status_of_refusal(code, is_get), "%s got HTTP %ld%s",
                          is_get ? "GET" : "PUT", code, hint_for(code));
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
