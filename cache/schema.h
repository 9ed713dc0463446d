/* The tables of the index. A new index is made by the same steps that bring an old one up to date,
 * so a released step never changes. */
#pragma once

enum { STORE_FORMAT_VERSION = 2 };

/* Step n takes an index from format n to the next; an empty file has format 0. */
extern const char *const schema_steps[STORE_FORMAT_VERSION];
