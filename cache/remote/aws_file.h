/* One of the AWS tools' INI files: ~/.aws/config or ~/.aws/credentials. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *section;
    const char *key; /* "s3.endpoint_url" for a key that is indented under "s3 =" */
    const char *value;
} AwsSetting;

typedef struct {
    const char *path;
    bool exists;
    Strings sections; /* their words joined by one space, as in "profile ci" */
    VEC(AwsSetting) settings;
} AwsFile;

/* A file that does not exist is empty. Fails with ERR_INPUT, and never quotes a line. */
bool aws_file_read(const char *path, Arena *arena, AwsFile *file, Error *err);
/* The last value of the key, in any letter case, as it was written; or "". */
const char *aws_file_value(const AwsFile *file, const char *section, const char *key);
