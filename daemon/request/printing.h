/* Helpers for commands that print reports. */
#pragma once

#include "daemon/request/session.h"

#include <jansson.h>

/* A JSON string; bytes that are not UTF-8 become '?'. */
json_t *json_text(const char *text);
/* One line of JSON. Releases `value`. */
const char *json_line(Arena *arena, json_t *value);
/* Prints one line of JSON, and releases `value`. */
void print_json(Session *session, json_t *value);
