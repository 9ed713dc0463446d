// Required sub-group sizes.
#include "common.hpp"
#include <sycl/sub_group.hpp>

template <int Size> void report(sycl::queue &queue)
{
    size_t *size = sycl::malloc_shared<size_t>(1, queue);
    queue
        .parallel_for(sycl::nd_range<1>(32, 32),
                      [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(Size)]] {
                          *size = item.get_sub_group().get_max_local_range()[0];
                      })
        .wait();
    std::printf("%zu\n", *size);
}

int main()
{
    sycl::queue queue;
    report<4>(queue);
    report<16>(queue);
}
