#include "observe/stub/unique_prefix.h"

#include "observe/stub/kernel.h"
#include "observe/stub/report.h"

#include <fcntl.h>

enum { PLACE_LIMIT = 4096, MAPS_LIMIT = 1 << 18 };

static char *places[PLACE_LIMIT];
static size_t place_count;

static void find_between(char *at, const char *end)
{
    const char *prefix = observed.log->first_unique_prefix;
    size_t size = strlen(prefix);
    for (char first = *prefix; at + size <= end; at++) {
        if (*at != first)
            continue;
        size_t matched = 1;
        while (matched < size && at[matched] == prefix[matched])
            matched++;
        if (matched < size)
            continue;
        if (place_count == PLACE_LIMIT)
            report_unsupported("has used its unique prefix too often");
        places[place_count++] = at;
    }
}

/* Also steps over the character after it. */
static char *take_address(const char **text)
{
    long address = 0;
    for (char digit; (digit = *(*text)++) != '-' && digit != ' ';)
        address = 16 * address + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return kernel_pointer(address);
}

void unique_prefix_find(void)
{
    if (!*observed.log->first_unique_prefix)
        return;
    static char maps[MAPS_LIMIT];
    long fd = KERNEL(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC), size = 0, more;
    while ((more = KERNEL(read, fd, maps + size, MAPS_LIMIT - size)) > 0)
        size += more;
    KERNEL(close, fd);
    if (more < 0 || size == MAPS_LIMIT)
        report_unsupported("cannot list its memory");
    /* A line starts like "55d0-55f0 rw-p". */
    for (const char *line = maps; line < maps + size;) {
        char *start = take_address(&line), *end = take_address(&line);
        if (line[0] == 'r' && line[1] == 'w' && line[3] == 'p')
            find_between(start, end);
        while (*line++ != '\n')
            continue;
    }
}

void unique_prefix_renew(void)
{
    const char *prefix = observed.log->unique_prefix;
    if (strlen(prefix) != strlen(observed.log->first_unique_prefix))
        report_unsupported("has no new unique prefix");
    for (size_t i = 0; i < place_count; i++)
        memcpy(places[i], prefix, strlen(prefix));
}
