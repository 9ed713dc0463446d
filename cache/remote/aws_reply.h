/* Reads the few plain fields that we need from the XML answers of S3 and STS. */
#pragma once

#include "base/text.h"

/* The text of the first such element, or "". Keys, tokens and times have nothing to unescape. */
const char *aws_reply_field(const char *xml, const char *name, Arena *arena);
/* An error's code, or "". The rest of an error is not fit to show, since it can echo a token. */
const char *aws_reply_code(const char *xml, Arena *arena);
/* Whether an error of that code is worth another try, whatever its HTTP status. */
bool aws_code_is_retryable(const char *code);
