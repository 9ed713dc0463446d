/* What the client and the library that it preloads agree on. A program is *intercepted* when the
 * library starts `syclink --intercepted PROGRAM ARGS` in its place. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define INTERCEPTED_FLAG "--intercepted"

/* The path of syclink. Nothing is intercepted for an environment that lacks it. */
#define INTERCEPTOR_VARIABLE "SYCLINK_INTERCEPTOR"
/* What we have put in front of LD_PRELOAD. */
#define ENTRY_VARIABLE "SYCLINK_INTERCEPT_LIBRARY"
/* With this one every program is intercepted, and tells of its call on that socket. */
#define CALL_SOCKET_VARIABLE "SYCLINK_CALL_SOCKET"
/* With this one only AOT compilers are, as by their shims. */
#define AOT_VARIABLE "SYCLINK_INTERCEPT_AOT"
/* Otherwise only drivers are. One that takes a link to the daemon removes this file. */
#define MARK_VARIABLE "SYCLINK_INTERCEPT_MARK"

static inline bool is_driver_name(const char *name)
{
    return strstr(name, "icpx") || strstr(name, "icx") || strstr(name, "dpcpp")
        || strstr(name, "clang");
}

/* The real one beneath a wrapper may have a suffix, as in ocloc.real. */
static inline bool is_aot_compiler_name(const char *name)
{
    return strstr(name, "ocloc") == name || strstr(name, "opencl-aot") == name;
}
