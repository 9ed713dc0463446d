/* Runs the credential_process of an AWS profile, which prints keys as JSON. */
#pragma once

#include "cache/remote/credentials.h"

RemoteStatus credential_process_run(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                    Credentials *credentials, Error *err);
