/* Chooses where the keys for S3 come from, in the order of the AWS tools. Nothing is run
 * or sent. */
#pragma once

#include "cache/remote/aws_profile.h"
#include "cache/remote/endpoint.h"

/* Sets the endpoint's keys, its `process` or its `identity`; or none, for a public bucket. A source
 * that is not supported fails with ERR_INPUT. The bucket must have been addressed. */
bool aws_source_choose(Endpoint *endpoint, const AwsProfile *profile, Error *err);
