// Reductions, scans and shuffles; float atomics.
#include "common.hpp"
#include <sycl/atomic_ref.hpp>
#include <sycl/group_algorithm.hpp>
#include <sycl/sub_group.hpp>

int main()
{
    sycl::queue queue;
    float *out = sycl::malloc_shared<float>(1, queue);
    *out = 0;
    queue
        .parallel_for<class Sum>(
            sycl::nd_range<1>(16, 8),
            [=](sycl::nd_item<1> item) {
                int id = static_cast<int>(item.get_global_id(0));
                int value = sycl::reduce_over_group(item.get_group(), id, sycl::plus<>())
                          + sycl::inclusive_scan_over_group(item.get_group(), id, sycl::maximum<>())
                          + sycl::group_broadcast(item.get_group(), id, 1)
                          + sycl::permute_group_by_xor(item.get_sub_group(), id, 1);
                sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device>(
                    *out) += static_cast<float>(value);
            })
        .wait();
    std::printf("%.0f\n", *out);
}
