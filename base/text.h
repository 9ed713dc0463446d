/* Strings and lists of them. Results live in the given arena or point into the arguments. */
#pragma once

#include "base/bytes.h"
#include "base/vec.h"

#include <stdint.h>

typedef VEC(const char *) Strings;

PRINTF_LIKE(2) const char *text_format(Arena *arena, const char *format, ...);
const char *text_copy(Arena *arena, const char *text);
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows `prefix`, or NULL when `text` starts otherwise. */
const char *text_after(const char *text, const char *prefix);
const char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement);
/* Whether `text` matches one of `patterns`, a NULL-terminated list. A pattern that ends in '*'
 * matches any ending. */
bool text_matches_any(const char *text, const char *const *patterns);
/* Splits at any of `separators` and leaves out empty parts. NULL has none. */
Strings text_split(Arena *arena, const char *text, const char *separators);
/* The one of `words` that `text` is most likely a slip for, or NULL if none is close. */
const char *text_nearest(Arena *arena, const char *text, const Strings *words);
/* "1.5 MiB" */
const char *text_of_size(Arena *arena, uint64_t bytes);

Strings strings_from(Arena *arena, const char *const *null_terminated);
#define strings_of(arena, ...) strings_from((arena), (const char *const[]){ __VA_ARGS__, NULL })
void strings_append(Arena *arena, Strings *list, const Strings *more);
/* The items from position `first` on, shared with `list`. */
Strings strings_tail(const Strings *list, size_t first);
/* The first item that matches one of `patterns`, as for text_matches_any, or NULL. */
const char *strings_find_match(const Strings *list, const char *const *patterns);
bool strings_contain(const Strings *list, const char *text);
void strings_add_once(Arena *arena, Strings *list, const char *text);
const char *strings_join(Arena *arena, const Strings *list, const char *separator);
void strings_sort(Strings *list);
/* The value of `name` in a list of NAME=VALUE, or NULL. */
const char *strings_lookup(const Strings *list, const char *name);
/* The word after the last `flag` that has one. */
const char *strings_last_value(const Strings *words, const char *flag, const char *otherwise);
