/* Gets the keys for S3. A profile's credential_process prints them as JSON. A CI job's OpenID token
 * is traded for them by AssumeRoleWithWebIdentity, an unsigned request to AWS's Security Token
 * Service (STS). */
#pragma once

#include "cache/remote/credentials.h"

RemoteStatus aws_credentials_fetch(const Endpoint *endpoint, int cancel_fd, Arena *arena,
                                   Credentials *credentials, Error *err);

/* The code of an error in an XML answer of S3 or STS, or "". The rest of an error is not fit to
 * show, since it can echo a token. */
const char *aws_reply_code(const char *xml, Arena *arena);
/* Whether an error of that code is worth another try, whatever its HTTP status. */
bool aws_code_is_retryable(const char *code);
