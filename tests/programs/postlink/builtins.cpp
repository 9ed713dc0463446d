// SYCL's own maths, on scalars and vectors.
#include "common.hpp"
#include <sycl/builtins.hpp>

int main()
{
    sycl::queue queue;
    show<class Maths>(queue, [](int id) {
        sycl::float4 v(id, 1, 2, 3);
        return static_cast<int>(10 * sycl::length(v) + 10 * sycl::sin(v.x())
                                + sycl::pow(2.0F, v.x()) + 7 / (v.x() + 1) + sycl::sqrt(v.x()))
             + sycl::popcount(id) + sycl::clamp(id, 1, 2);
    });
}
