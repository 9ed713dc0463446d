/* Works out which servers get the requests for a bucket. Amazon's do only where the user's settings
 * could all be read, and name no other. Both functions fail with ERR_INPUT. */
#pragma once

#include "cache/remote/aws_profile.h"
#include "cache/remote/endpoint.h"

/* Turns s3://BUCKET/PREFIX into an HTTP address, and sets the region. */
bool aws_address_bucket(Endpoint *endpoint, const AwsProfile *profile, Error *err);
/* Then, where to trade a web identity token for keys. */
bool aws_address_token_service(Endpoint *endpoint, const AwsProfile *profile, Error *err);
