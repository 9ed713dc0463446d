/* What a temporary file of the driver's holds: bytes, or a table of other values. The driver's
 * tables and lists name files by path, so they are kept as structures and written out on demand. */
#pragma once

#include "daemon/exec/tool_job.h"

typedef struct Value Value;
typedef VEC(Value *) Row;

struct Value {
    const char *extension;
    const char *label;       /* where it came from, for people; may be NULL */
    Blob *blob;              /* NULL for a table */
    const char *client_file; /* a file of the client's that serves in its place */
    /* If only a part of the blob is read: its digest, for a group's key. */
    const Digest *taken_part;
    bool is_ir;     /* known to be bitcode, or empty */
    Strings titles; /* none for a list, which has one column */
    VEC(Row) rows;
};

Value *value_of_blob(Arena *arena, Blob *blob, const char *extension);
Value *value_of_list(Arena *arena, const Row *items);
/* Of an image with these kernels, of which there is at least one. */
const char *value_label_for(Arena *arena, const Strings *kernels);
/* Reads a table or list that a tool wrote, whose cells name others of its `files`.
 * Fails with ERR_PASSTHROUGH. */
bool value_parse_table(Session *session, Blob *table, const NamedBlobs *files, Value **value,
                       Error *err);

/* Adds the files that hold the value under `name`. Tables name their cells as `prefix` + name.
 * With a prefix, a list is for a linker, and is quoted as a response file. */
void value_files(Session *session, const Value *value, const char *prefix, const char *name,
                 NamedBlobs *files);

/* The structure goes to `out`, and its blobs to `blobs`, in order. */
void put_value(Buffer *out, Blobs *blobs, const Value *value);
/* Takes its blobs from the front of `blobs`. */
Value *get_value(Reader *in, Blobs *blobs, Arena *arena);
