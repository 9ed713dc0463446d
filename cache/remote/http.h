/* One GET or PUT, for the back ends that speak HTTP. */
#pragma once

#include "cache/remote/backend.h"

typedef struct {
    Channel *channel;
    const RemoteRequest *request;
    Strings headers; /* as "Name: value" */

    long code;           /* of the answer; 0 if none came */
    char complaint[512]; /* the start of an error's body */
} HttpExchange;

/* Takes the client's proxy variables, since the daemon has none of its own. */
void http_choose_proxy(Endpoint *endpoint, const Strings *env);
/* The caller may then add headers, and set more options on the channel. */
HttpExchange http_prepare(Channel *channel, const RemoteRequest *request);
RemoteStatus http_perform(HttpExchange *exchange, Error *err);
