// The simplest kernel.
#include "common.hpp"

int main()
{
    sycl::queue queue;
    show<class Plain>(queue, [](int id) { return 3 * id + 1; });
}
