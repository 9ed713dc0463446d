#pragma once

#include "common.hpp"
#include <sycl/kernel_bundle.hpp>
#include <sycl/specialization_id.hpp>

// Prints what `read` makes of the constants: with their defaults, and after `set`.
template <class Set, class Read> void show_constants(sycl::queue &queue, Set set, Read read)
{
    float *out = sycl::malloc_shared<float>(1, queue);
    for (bool changed : { false, true }) {
        queue
            .submit([&](sycl::handler &handler) {
                if (changed)
                    set(handler);
                handler.single_task(
                    [=](sycl::kernel_handler kernel) { *out = static_cast<float>(read(kernel)); });
            })
            .wait();
        std::printf("%.2f\n", *out);
    }
}
