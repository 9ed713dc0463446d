/* The syntax of our config file and of the AWS tools' files: [section] and `key = value` lines,
 * with # or ; comments. It is UTF-8, and may have a BOM and any line ends. inih would not do, since
 * its buffers are fixed at 200 bytes a line when it is built. */
#pragma once

#include "base/text.h"

typedef enum { INI_COMMENT, INI_SECTION, INI_SETTING, INI_MALFORMED } IniKind;

typedef struct {
    IniKind kind; /* a blank line is a comment */
    int number;
    size_t indent;
    const char *text;  /* the whole line */
    const char *name;  /* of the section, or the key */
    const char *value; /* as it was written, without the blanks at its ends */
} IniLine;

typedef VEC(IniLine) IniLines;

/* Fails with ERR_INPUT, naming `path`, only if the content is not text. */
bool ini_parse(Bytes content, const char *path, Arena *arena, IniLines *lines, Error *err);
/* A value without its comment, and without its quotes if they enclose all of it. */
const char *ini_plain_value(Arena *arena, const char *value);
