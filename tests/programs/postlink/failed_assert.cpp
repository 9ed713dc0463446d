// An assert that fires ends the program.
#include "common.hpp"
#include <cassert>
#include <csignal>
#include <unistd.h>

int main()
{
    sycl::queue queue;
    std::signal(SIGABRT, [](int) { _exit(write(1, "aborted\n", 8) != 8); });
    show<class Fails>(queue, [](int id) {
        assert(id < 3);
        return id;
    });
    return 1;
}
