/* The tables of the index. A new index is made by the same steps that bring an old one up to date,
 * so a released step never changes. */
#pragma once

enum { STORE_FORMAT_VERSION = 3 };

/* These numbers are in the index. */
typedef enum { BLOB_PLAIN = 0, BLOB_NOT_WORTH_PACKING = 1, BLOB_PACKED = 2 } BlobForm;

/* A smaller blob takes two blocks at most. The condition says the same, for the index. */
enum { SMALLEST_PACKED_BLOB = 8192 };
#define IS_TO_BE_PACKED "form = 0 AND size >= 8192"

/* Step n takes an index from format n to the next; an empty file has format 0. */
extern const char *const schema_steps[STORE_FORMAT_VERSION];
/* A step leaves this table when deleted rows must not survive in free pages or in the log. */
#define PURGE_MARK "needs_purge"
