/* What the observer and its stub agree on.
 *
 * Every observed program is started as syclink-stub, which loads the real program into its own
 * process and stays there to handle SIGSYS. A seccomp filter raises that signal for each system
 * call that matters, so none can be missed. The stub adds plain reads to a log in shared memory.
 * Of anything else it sends the observer a notice, and waits for the answer. */
#pragma once

#include "base/path_metadata.h"

#include <linux/limits.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The stub is run as /proc/OBSERVER/fd/N, and finds the log beside that path. So it needs no
 * variable and no descriptor, either of which a program could drop. */
enum { ACCESS_LOG_FD = 3 };

/* For `failed_write`, which is otherwise an errno. */
enum { WRITE_FELL_SHORT = -1 };

typedef struct {
    pid_t observer;
    struct sockaddr_un address; /* at which it takes notices */
    socklen_t address_size;
    bool parks;                                      /* see observe/stub/park.h */
    char first_unique_prefix[64], unique_prefix[64]; /* as in its command, and for the next copy */
    atomic_bool has_filter;
    atomic_int filter_error;
    atomic_int notice_error; /* a program could not send one, and was killed */
    atomic_int failed_write;
    /* Otherwise a relative path counts from the command's directory, and is logged as it is. */
    atomic_bool relative_paths_need_notice;
    uint32_t capacity; /* of `entries`, in bytes */
    _Atomic uint32_t used;
    _Alignas(uint64_t) char entries[];
} AccessLog;

/* A `struct statx` follows if `is_found`, and then the path. */
typedef struct {
    _Atomic uint32_t size; /* of the whole entry; 0 until it is complete */
    uint32_t program;
    Look look;
    uint32_t is_found;
} LoggedAccess;

typedef enum {
    NOTICE_START,       /* a new stub asks which program to load */
    NOTICE_LOOK,        /* at a path; for LOOK_NAMES, at `directory` itself */
    NOTICE_CONNECT,     /* to the socket at a path, which is empty for any other address */
    NOTICE_UNTRACEABLE, /* see CALL_UNTRACEABLE */
    NOTICE_UNSUPPORTED, /* the program cannot go on under the stub; the text says what it does */
    NOTICE_SUCCESS,     /* it is about to exit with 0 */

    /* From a compiler that is to park. */
    NOTICE_IS_EDITED,  /* before it opens a path; the answer is the prefix's size, or NOT_EDITED */
    NOTICE_PARKED,     /* answered when a copy is wanted, as is the next */
    NOTICE_COPY_ENDED, /* with `wait_status` and `peak_memory` */
    NOTICE_RESUMED,    /* from a new copy */
    NOTICE_STALE,      /* the file at a path no longer has its prefix; never answered */
} NoticeKind;

static inline bool notice_is_of_parking(NoticeKind kind)
{
    return kind == NOTICE_IS_EDITED || kind == NOTICE_PARKED || kind == NOTICE_COPY_ENDED
        || kind == NOTICE_RESUMED || kind == NOTICE_STALE;
}

/* The second is of the files that are padded at once, and the third of their size. */
enum { NOT_EDITED = -1, PARK_PADDED_LIMIT = 8, PARK_FILE_LIMIT = 4 << 20 };

/* One packet, on a connection of its own. A path or a text follows, without a NUL. */
typedef struct {
    NoticeKind kind;
    uint32_t program;
    Look look;
    int directory; /* from which a relative path counts: a descriptor, or AT_FDCWD */
    int wait_status;
    uint64_t peak_memory;
} Notice;

/* The answer to NOTICE_START. Any other is one int: unless its kind says otherwise, 0 or the errno
 * with which the call must fail. A program that gets no answer is killed. */
typedef struct {
    uint32_t program;
    bool is_done;        /* the observer has done its work, so it only has to exit */
    bool tells_success;  /* by NOTICE_SUCCESS */
    uint32_t word_count; /* for a script, the words that replace its first argument */
    /* The executable, the path that was given to execve, and those words. Each ends in a NUL. */
    char texts[4 * PATH_MAX];
} StartAnswer;
