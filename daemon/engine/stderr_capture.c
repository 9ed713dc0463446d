#include "daemon/engine/stderr_capture.h"

#include "base/files.h"

#include <unistd.h>

enum { CAPTURE_LIMIT = 2048 };

void stderr_capture_start(void)
{
    AUTO_CLOSE int file = fd_from_bytes(bytes_of(""));
    if (file >= 0)
        dup2(file, STDERR_FILENO);
}

const char *stderr_capture_take(Arena *arena)
{
    char *text = arena_alloc(arena, 1, CAPTURE_LIMIT + 1);
    ssize_t size = pread(STDERR_FILENO, text, CAPTURE_LIMIT, 0);
    if (size > 0 && text[size - 1] == '\n')
        text[size - 1] = '\0';
    if (size > 0)
        stderr_capture_start();
    return text;
}
