// Local accessors, barriers and group-local variables.
#include "common.hpp"
#include <sycl/ext/oneapi/group_local_memory.hpp>
#include <sycl/group_barrier.hpp>

int main()
{
    sycl::queue queue;
    int *data = sycl::malloc_shared<int>(4, queue);
    queue
        .submit([&](sycl::handler &handler) {
            sycl::local_accessor<int> tile(4, handler);
            handler.parallel_for<class Reverse>(
                sycl::nd_range<1>(4, 4), [=](sycl::nd_item<1> item) {
                    size_t id = item.get_local_id(0);
                    auto bias = sycl::ext::oneapi::group_local_memory<int>(item.get_group(), 100);
                    tile[id] = static_cast<int>(id);
                    sycl::group_barrier(item.get_group());
                    data[id] = tile[3 - id] + *bias;
                });
        })
        .wait();
    std::printf("%d %d\n", data[0], data[3]);
}
