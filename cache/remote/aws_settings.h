/* Works out from a user's AWS variables and profile which server has a bucket, and where its keys
 * come from. Amazon's servers are chosen only where the settings could all be read, and name no
 * other. Nothing is run or sent. */
#pragma once

#include "cache/remote/endpoint.h"

/* Turns s3://BUCKET/PREFIX into an HTTP address. Sets the endpoint's keys, its `process` or its
 * `identity`; or none, for a public bucket. Fails with ERR_INPUT, and never quotes a file's line.
 */
bool aws_settings_apply(Endpoint *endpoint, const Strings *env, const char *cwd, Arena *arena,
                        Error *err);
