#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void set_message(Error *err, const char *format, va_list args)
{
    char message[sizeof err->message];
    if (vsnprintf(message, sizeof message, format, args) >= (int)sizeof message)
        memcpy(message + sizeof message - sizeof "...", "...", sizeof "...");
    memcpy(err->message, message, strlen(message) + 1);
}

bool error_set(Error *err, ErrorKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_message(err, format, args);
    va_end(args);
    err->kind = kind;
    err->status = 1;
    err->passthrough_reason = 0;
    err->was_killed = false;
    err->is_transient = false;
    return false;
}

bool error_set_errno(Error *err, ErrorKind kind, const char *format, ...)
{
    char cause[128];
    const char *cause_text = strerror_r(errno, cause, sizeof cause);
    va_list args;
    va_start(args, format);
    set_message(err, format, args);
    va_end(args);
    return error_set(err, kind, "%s: %s", err->message, cause_text);
}

bool error_pass_through(Error *err, int reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_message(err, format, args);
    va_end(args);
    error_set(err, ERR_PASSTHROUGH, "%s", err->message);
    err->passthrough_reason = reason;
    return false;
}

bool error_reword(Error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_message(err, format, args);
    va_end(args);
    return false;
}
