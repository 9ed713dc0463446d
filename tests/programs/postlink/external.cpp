// A function from another file.
#include "common.hpp"

SYCL_EXTERNAL int triple(int value);

int main()
{
    sycl::queue queue;
    show<class Calls>(queue, [](int id) { return triple(id); });
}
