// Hierarchical parallelism.
#include "common.hpp"

int main()
{
    sycl::queue queue;
    int *data = sycl::malloc_shared<int>(4, queue);
    queue
        .submit([&](sycl::handler &handler) {
            handler.parallel_for_work_group<class Groups>(
                sycl::range<1>(2), sycl::range<1>(2), [=](sycl::group<1> group) {
                    int base = 10 * static_cast<int>(group[0]);
                    group.parallel_for_work_item([&](sycl::h_item<1> item) {
                        data[item.get_global_id(0)] = base + static_cast<int>(item.get_local_id(0));
                    });
                });
        })
        .wait();
    std::printf("%d %d %d %d\n", data[0], data[1], data[2], data[3]);
}
