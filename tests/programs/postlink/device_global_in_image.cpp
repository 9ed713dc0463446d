// A device global that lives in its image.
#include "common.hpp"
#include <sycl/ext/oneapi/device_global/device_global.hpp>

namespace ext = sycl::ext::oneapi::experimental;
ext::device_global<int, decltype(ext::properties(ext::device_image_scope))> counter;

int main()
{
    sycl::queue queue;
    queue.single_task<class Set>([] { counter = 40; }).wait();
    show<class Read>(queue, [](int id) { return counter + id; });
    int value = 0;
    queue.copy(counter, &value).wait();
    std::printf("%d\n", value);
}
