/* What a job was seen to read beside its inputs: variables, and files that nobody named to it.
 * A list of reads holds names only. snapshot.h tells what stands behind them for a given client. */
#pragma once

#include "cache/digest.h"

/* These numbers are stored. A list with any other is refused, so its result is never used: 2, 8 and
 * 11 mark the results of wrappers, which may rest on what was not observed. */
typedef enum {
    READ_PRESENCE = 0, /* whether there is a file or directory */
    READ_SIZE = 1,
    READ_LINK = 3,
    READ_NAMES = 4, /* of what is in a directory */
    READ_CONTENT = 5,
    READ_PROGRAM = 6, /* its content, and where it really lies */
    /* The content of the first of this name on LD_LIBRARY_PATH, or of this path. */
    READ_LIBRARY = 7,
    READ_VARIABLE = 9,
    READ_VARIABLE_FAMILY = 10, /* all whose names start so, less the ignored ones */
    /* It has no name, and counts which of the list's other paths lead to one file, as for
     * `#pragma once`. */
    READ_ALIASES = 12,
} ReadKind;

typedef struct {
    ReadKind kind;
    /* The identity of the tool whose installation a relative path starts from, so that the read
     * means the same under another prefix. With "", it starts from the user's directory. With
     * "$NAME", it is appended to each path in that variable, and the first that is there counts. */
    const char *root;
    const char *name;
} Read;

typedef VEC(Read) Reads;

/* Sorted and without repeats, so equal sets give equal bytes. No reads give no bytes. */
Bytes reads_encode(Reads *reads, Arena *arena);
/* Appends them. They point into `encoded`. */
bool reads_decode(Bytes encoded, Arena *arena, Reads *reads);

/* A result holds for whoever would read the same. */
typedef struct {
    Bytes reads;
    Digest state; /* of what was behind them; unset when there are no reads */
} DiscoveredInputs;

void put_discovered_inputs(Buffer *out, const DiscoveredInputs *discovered);
DiscoveredInputs get_discovered_inputs(Reader *in);
