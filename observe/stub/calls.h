/* The system calls that the filter traps. All others run at full speed. */
#pragma once

#include "base/path_metadata.h"

#include <linux/audit.h>
#include <linux/filter.h>

#if defined(__x86_64__)
#define CALLS_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define CALLS_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

typedef enum {
    CALL_LOOKS,             /* at a path, in the way that `look` says */
    CALL_OPENS,             /* a path; its flags follow */
    CALL_OPENS_HOW,         /* the same, with the flags in a struct open_how */
    CALL_CHANGES_DIRECTORY, /* to a path or a descriptor */
    CALL_LISTS,             /* the directory of a descriptor */
    CALL_WRITES,            /* to a descriptor, so only its result matters */
    CALL_WRITES_SIZE,       /* the same, and the third argument says how many bytes */
    CALL_CLOSES,
    CALL_CONNECTS,
    CALL_MASKS_SIGNALS,
    CALL_HANDLES_SIGNAL,
    CALL_EXITS,
    CALL_UNTRACEABLE, /* after it, we cannot tell what the program reads */
    CALL_UNSUPPORTED, /* the stub cannot make it for the program */
    /* These take a descriptor, and are trapped only in a compiler that is to park. */
    CALL_STATS,
    CALL_MAPS,
} CallKind;

enum { NO_ARGUMENT = -1 };

typedef struct {
    int number;
    CallKind kind;
    Look look;
    /* Positions of arguments. Where `is_at`, the one before each path is its directory. */
    int path, second_path;
    bool is_at;
} Call;

/* The first is the si_errno of the filter's signals. */
enum { CALLS_TRAP_MARK = 0x5C1, CALLS_FILTER_LIMIT = 128 };

/* It traps those calls unless the stub makes them, which the build links at STUB_ADDRESS. Returns
 * the number of instructions. */
unsigned short calls_make_filter(struct sock_filter filter[CALLS_FILTER_LIMIT], bool parks);
/* Never NULL: a call that is newer than the table is untraceable. */
const Call *calls_find(int number);
/* Whether it is a form of stat that does not follow a last link. */
bool call_sees_link(const Call *call, const long *args);
/* The address of the `struct stat` that it fills in, or 0. */
long call_stat_buffer(const Call *call, const long *args);
