// One kernel asserts, through a helper; its neighbour does not.
#include "common.hpp"
#include <cassert>

__attribute__((noinline)) int checked(int id)
{
    assert(id < 4);
    return id + 1;
}

int main()
{
    sycl::queue queue;
    show<class Asserts>(queue, [](int id) { return checked(id); });
    show<class Trusts>(queue, [](int id) { return id; });
}
