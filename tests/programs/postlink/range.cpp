// A range kernel, which comes with a rounded twin.
#include "common.hpp"

int main()
{
    sycl::queue queue;
    int *data = sycl::malloc_shared<int>(2003, queue);
    queue
        .parallel_for(sycl::range<1>(2003),
                      [=](sycl::id<1> id) { data[id] = static_cast<int>(id); })
        .wait();
    std::printf("%d %d\n", data[1], data[2002]);
}
