// Dynamic local memory, which is an implicit kernel argument.
#include "common.hpp"
#include <sycl/ext/oneapi/work_group_scratch_memory.hpp>
#include <sycl/group_barrier.hpp>

namespace ext = sycl::ext::oneapi::experimental;

int main()
{
    sycl::queue queue;
    int *data = sycl::malloc_shared<int>(4, queue);
    queue
        .submit([&](sycl::handler &handler) {
            handler.parallel_for<class Reverse>(
                sycl::nd_range<1>(4, 4),
                ext::properties{ ext::work_group_scratch_size(4 * sizeof(int)) },
                [=](sycl::nd_item<1> item) {
                    size_t id = item.get_local_id(0);
                    int *tile = static_cast<int *>(ext::get_work_group_scratch_memory());
                    tile[id] = static_cast<int>(id);
                    sycl::group_barrier(item.get_group());
                    data[id] = tile[3 - id];
                });
        })
        .wait();
    std::printf("%d %d\n", data[0], data[3]);
}
