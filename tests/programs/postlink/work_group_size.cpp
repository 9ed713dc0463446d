// Required work-group sizes in one and two dimensions.
#include "common.hpp"

int main()
{
    sycl::queue queue;
    size_t *size = sycl::malloc_shared<size_t>(3, queue);
    queue.parallel_for<class Four>(sycl::nd_range<1>(8, 4),
                                   [=](sycl::nd_item<1> item) [[sycl::reqd_work_group_size(4)]] {
                                       size[0] = item.get_local_range(0);
                                   });
    queue.parallel_for<class Eight>(sycl::nd_range<1>(8, 8),
                                    [=](sycl::nd_item<1> item) [[sycl::reqd_work_group_size(8)]] {
                                        size[1] = item.get_local_range(0);
                                    });
    queue.parallel_for<class Tile>(sycl::nd_range<2>({ 2, 8 }, { 2, 4 }),
                                   [=](sycl::nd_item<2> item) [[sycl::reqd_work_group_size(2, 4)]] {
                                       size[2] = item.get_local_range(1);
                                   });
    queue.wait();
    std::printf("%zu %zu %zu\n", size[0], size[1], size[2]);
}
