/* Helpers for commands that print reports. */
#pragma once

#include "daemon/request/session.h"

#include <jansson.h>

/* Fails with ERR_INPUT if an argument is none of `allowed`, a NULL-terminated list. */
bool command_check_flags(const Session *session, const char *const *allowed, Error *err);
bool command_has_flag(const Session *session, const char *flag);

/* A JSON string; bytes that are not UTF-8 become '?'. */
json_t *json_text(const char *text);
/* One line of JSON. Releases `value`. */
const char *json_line(Arena *arena, json_t *value);
/* Prints one line of JSON, and releases `value`. */
void print_json(Session *session, json_t *value);

/* A line of `syclink doctor`. The verdict "PROBLEM" makes it fail. `remedy` may be NULL. */
void print_finding(Session *session, const char *verdict, const char *finding, const char *remedy);
