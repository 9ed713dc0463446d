#include "cache/remote/secret.h"

#include "base/files.h"
#include "base/response_file.h"

#include <ctype.h>
#include <fcntl.h>

enum { SECRET_LIMIT = 64 * 1024 };

bool secret_parse(Bytes text, const char *origin, Arena *arena, const char **secret, Error *err)
{
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    for (; text.size && isspace((unsigned char)*text.data); text.size--)
        text.data++;
    *secret = arena_copy(arena, text.data, text.size);
    if (strcspn(*secret, "\r\n") != text.size)
        return fail(err, ERR_INPUT, "%s must be one line", origin);
    return true;
}

bool secret_read(const char *path, const char *cwd, Arena *arena, const char **secret, Error *err)
{
    AUTO_CLOSE int fd = open(path_join(arena, cwd, path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Bytes text;
    if (fd < 0 || !fd_read_all(fd, arena, SECRET_LIMIT, &text))
        return fail_errno(err, ERR_INPUT, "cannot read %s", path);
    return secret_parse(text_decode(arena, text), path, arena, secret, err);
}
