// A device global that only the host touches.
#include "common.hpp"
#include <sycl/ext/oneapi/device_global/device_global.hpp>

sycl::ext::oneapi::experimental::device_global<long> stash;

int main()
{
    sycl::queue queue;
    long in = 77, out = 0;
    queue.copy(&in, stash).wait();
    queue.copy(stash, &out).wait();
    std::printf("%ld\n", out);
    show<class Other>(queue, [](int id) { return id; });
}
