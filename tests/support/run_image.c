/* run-image IMAGE... -- KERNEL... */
#include "tests/support/runtime.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    int next = 1;
    for (; next < argc && strcmp(argv[next], "--") != 0; next++) {
        int fd = open(argv[next], O_RDONLY | O_CLOEXEC);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) != 0) {
            perror(argv[next]);
            return 1;
        }
        size_t size = (size_t)status.st_size;
        runtime_add_image(mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0), size);
    }
    while (++next < argc)
        runtime_run(argv[next]);
    return 0;
}
