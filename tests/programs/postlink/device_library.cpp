// Functions from the C and C++ device libraries.
#include "common.hpp"
#include <cmath>
#include <complex>
#include <cstring>

int main()
{
    sycl::queue queue;
    show<class Maths>(queue, [](int id) {
        return static_cast<int>(100 * std::erf(0.5F * id) + std::ldexp(1.0F, id));
    });
    show<class Complex>(queue, [](int id) {
        return static_cast<int>(10 * std::abs(std::exp(std::complex<float>(id, 1))));
    });
    show<class Bytes>(queue, [](int id) {
        char a[4] = { 1, 2, 3, 4 }, b[4] = { 1, 2, 0, 0 };
        return std::memcmp(a, b, id) > 0;
    });
}
