/* The system calls at which an observed program is stopped. All others run at full speed. */
#pragma once

#include "base/path_metadata.h"

/* The hook has these too, and must not add their names to other people's programs. */
#pragma GCC visibility push(hidden)

typedef enum {
    CALL_LOOKS,       /* at a path, in the way that `look` says */
    CALL_OPENS,       /* a path; its flags follow */
    CALL_OPENS_HOW,   /* the same, with the flags in a struct open_how */
    CALL_LISTS,       /* the directory of a descriptor */
    CALL_WRITES,      /* to a descriptor, so only its result matters */
    CALL_WRITES_SIZE, /* the same, and the third argument says how many bytes */
    CALL_CONNECTS,
    CALL_UNTRACEABLE, /* after it, we cannot tell what the program reads */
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

typedef enum {
    FILTER_ALL,
    FILTER_EFFECTS, /* leaves out the calls that only read */
    FILTER_LATER,   /* none yet: the hook installs one */
} Filter;

/* Stops this process and its children at those calls, for their tracer. It cannot be undone. */
bool calls_install_filter(Filter which);
/* Whether it is a form of stat that does not follow a last link. */
bool call_sees_link(const Call *call, const uint64_t *args);
/* The row for the number that the filter gives the tracer. */
const Call *calls_find(unsigned long filter_data);

#pragma GCC visibility pop
