// Shared by the DPC++ test programs. These headers compile in half the time of <sycl/sycl.hpp>.
#pragma once

#include <cstdio>
#include <sycl/detail/core.hpp>
#include <sycl/usm.hpp>

// Runs a kernel that stores body(0) to body(3), and prints them.
template <class Name, class Body> void show(sycl::queue &queue, Body body)
{
    int *data = sycl::malloc_shared<int>(4, queue);
    queue
        .parallel_for<Name>(sycl::nd_range<1>(4, 1),
                            [=](sycl::nd_item<1> item) {
                                int id = static_cast<int>(item.get_global_id(0));
                                data[id] = body(id);
                            })
        .wait();
    std::printf("%d %d %d %d\n", data[0], data[1], data[2], data[3]);
    sycl::free(data, queue);
}
