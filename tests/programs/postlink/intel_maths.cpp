// Intel's own maths functions, which have device libraries of their own.
#include "common.hpp"
#include <sycl/ext/intel/math.hpp>

int main()
{
    sycl::queue queue;
    show<class Rounds>(queue,
                       [](int id) { return sycl::ext::intel::math::float2int_rd(id - 1.25f); });
}
