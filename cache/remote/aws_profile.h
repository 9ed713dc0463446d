/* A user's AWS settings: their variables, and the profile that those choose in the two files. No
 * function returns NULL; what is not set is "". */
#pragma once

#include "cache/remote/aws_file.h"

typedef struct {
    Arena *arena;
    const Strings *env;
    const char *cwd;
    const char *name;
    AwsFile credentials, config;
} AwsProfile;

/* Fails with ERR_INPUT when a file is bad, or lacks the profile or the services that are named. */
bool aws_profile_load(const Strings *env, const char *cwd, Arena *arena, AwsProfile *profile,
                      Error *err);

/* From the credentials file, or else the config file. It has no quotes and no comment. */
const char *aws_profile_value(const AwsProfile *profile, const char *key);
/* The same, from one of the two. */
const char *aws_profile_value_in(const AwsProfile *profile, const AwsFile *file, const char *key);
/* The same as it was written, since quotes and '#' mean something in a command. */
const char *aws_profile_command(const AwsProfile *profile, const char *key);
/* The variable wins over the key. */
const char *aws_profile_option(const AwsProfile *profile, const char *variable, const char *key);
bool aws_profile_is_on(const AwsProfile *profile, const char *variable, const char *key);
/* Makes a path absolute; it may start with "~/". */
const char *aws_profile_path(const AwsProfile *profile, const char *path);

/* The URL that stands in for Amazon's `service`, such as "s3", whose own variable is `variable`. */
const char *aws_profile_server(const AwsProfile *profile, const char *service,
                               const char *variable);
