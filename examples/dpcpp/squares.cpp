#include <sycl/sycl.hpp>

int sum_of_squares(int count)
{
    sycl::queue queue;
    int *sum = sycl::malloc_shared<int>(1, queue);
    *sum = 0;
    queue
        .parallel_for(sycl::range<1>(count), sycl::reduction(sum, sycl::plus<>()),
                      [](sycl::id<1> id, auto &partial) { partial += static_cast<int>(id * id); })
        .wait();
    int result = *sum;
    sycl::free(sum, queue);
    return result;
}
