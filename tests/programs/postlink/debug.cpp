// flags: -O0 -g
#include "common.hpp"
// No optimisation, and debug info.

int main()
{
    sycl::queue queue;
    show<class Debugged>(queue, [](int id) { return id * id; });
}
