/* inih parses the lines, but its buffers are fixed when it is built: 200 bytes for a line, and 50
 * for a section's name. A session token is far longer. So inih gets only the start of each line,
 * and what it finds there is read on in the whole line. It also gets no indentation, which it would
 * take to continue a value, and which here marks the keys of a sub-section. */
#include "cache/remote/aws_file.h"

#include "base/files.h"
#include "base/response_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <strings.h>

enum { FILE_LIMIT = 16 << 20 };

typedef struct {
    Arena *arena;
    AwsFile *file;
    const char *unread;

    const char *line;       /* whole, without the blanks at its ends */
    const char *line_start; /* inih's copy */
    size_t indent;

    const char *section;
    const char *parent; /* the key that opened a sub-section, or NULL */
    size_t parent_indent;
} Parser;

static void begin_section(Parser *parser)
{
    Bytes name = { parser->line + 1, strcspn(parser->line + 1, "]") };
    Strings words = words_split(parser->arena, name);
    /* The name of a profile keeps its case, as it does for the AWS tools. */
    static const char *const keywords[] = { "default", "profile", "services" };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (words.count && strcasecmp(words.items[0], keywords[i]) == 0)
            words.items[0] = keywords[i];
    parser->section = strings_join(parser->arena, &words, " ");
    parser->parent = NULL;
    vec_push(parser->arena, &parser->file->sections, parser->section);
}

static char *give_line(char *buffer, int capacity, void *context)
{
    Parser *parser = context;
    if (!*parser->unread)
        return NULL;
    parser->indent = strspn(parser->unread, " \t");
    const char *start = parser->unread + parser->indent;
    size_t size = strcspn(start, "\r\n");
    parser->unread = start + size;
    if (*parser->unread == '\r')
        parser->unread++;
    if (*parser->unread == '\n')
        parser->unread++;
    while (size && isspace((unsigned char)start[size - 1]))
        size--;
    parser->line = arena_copy(parser->arena, start, size);
    if (*parser->line == '[')
        begin_section(parser);
    /* A full buffer would make inih ask for the rest of the line. */
    size_t room = (size_t)capacity - 2, given = size < room ? size : room;
    memcpy(buffer, start, given);
    buffer[given] = '\0';
    parser->line_start = buffer;
    return buffer;
}

static int take_setting(void *context, const char *short_section, const char *key,
                        const char *short_value)
{
    (void)short_section;
    Parser *parser = context;
    const char *value = parser->line + (short_value - parser->line_start);
    value += strspn(value, " \t");
    if (*value == '#' || *value == ';')
        value = "";
    AwsSetting setting = { parser->section, text_copy(parser->arena, key), value };
    if (parser->parent && parser->indent > parser->parent_indent) {
        /* A URL on a line of its own would pass for KEY: VALUE. */
        if (!strchr(parser->line, '='))
            return false;
        setting.key = text_format(parser->arena, "%s.%s", parser->parent, key);
    } else {
        parser->parent = *value ? NULL : setting.key;
        parser->parent_indent = parser->indent;
    }
    vec_push(parser->arena, &parser->file->settings, setting);
    return *parser->section != '\0';
}

bool aws_file_read(const char *path, Arena *arena, AwsFile *file, Error *err)
{
    *file = (AwsFile){ .path = path };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    Bytes text;
    if (fd < 0 || !fd_read_all(fd, arena, FILE_LIMIT, &text))
        return fail_errno(err, ERR_INPUT, "cannot read %s", path);
    file->exists = true;
    text = text_decode(arena, text);
    Parser parser = { .arena = arena,
                      .file = file,
                      .unread = arena_copy(arena, text.data, text.size),
                      .section = "" };
    if (strlen(parser.unread) != text.size)
        return fail(err, ERR_INPUT, "%s must be text, but has NUL bytes", path);
    int bad_line = ini_parse_stream(give_line, &parser, take_setting, &parser);
    if (bad_line)
        return fail(err, ERR_INPUT, "%s:%d: expected a [section], or KEY = VALUE inside one", path,
                    bad_line);
    return true;
}

const char *aws_file_value(const AwsFile *file, const char *section, const char *key)
{
    const char *value = "";
    vec_each (setting, &file->settings)
        if (text_equal(setting->section, section) && strcasecmp(setting->key, key) == 0)
            value = setting->value;
    return value;
}
