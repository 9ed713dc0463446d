// A device global behind a pointer, shared by two kernels.
#include "common.hpp"
#include <sycl/ext/oneapi/device_global/device_global.hpp>

sycl::ext::oneapi::experimental::device_global<int[4]> table;

int main()
{
    sycl::queue queue;
    int values[] = { 5, 6, 7, 8 };
    queue.copy(values, table).wait();
    show<class Double>(queue, [](int id) { return table[id] *= 2; });
    show<class Read>(queue, [](int id) { return table[id]; });
    queue.copy(table, values).wait();
    std::printf("%d\n", values[3]);
}
