/* An image's properties, for people and as JSON. Text that does not parse gives none. */
#pragma once

#include "proto/engine/properties.h"

#include <jansson.h>

const char *property_report_value(Arena *arena, const Property *property);
/* Indented lines. */
const char *property_report_text(Arena *arena, const char *properties);
/* { set: { name: number or [numbers] } }, where each set's arrays have their natural width. */
json_t *property_report_json(Arena *arena, const char *properties);
