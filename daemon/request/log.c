#include "daemon/request/log.h"

#include "base/files.h"

#include <unistd.h>

void log_line(const char *format, ...)
{
    LOCAL_ARENA(arena);
    Buffer line = { .arena = arena };
    buffer_add_text(&line, "syclinkd: ");
    va_list args;
    va_start(args, format);
    buffer_vprintf(&line, format, args);
    va_end(args);
    buffer_add_char(&line, '\n');
    fd_write_all(STDERR_FILENO, buffer_bytes(&line));
}
