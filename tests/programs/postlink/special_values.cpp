// NaN, infinity, signed zero, denormals and fused products, for each floating-point model.
#include "common.hpp"
#include <cstring>
#include <limits>

// Each case is a kernel, since contraction is decided for a kernel as a whole.
template <class Name, class Body> void show_bits(sycl::queue &queue, const char *name, Body body)
{
    float *out = sycl::malloc_shared<float>(1, queue);
    queue.single_task<Name>([=] { *out = body(); }).wait();
    unsigned bits;
    std::memcpy(&bits, out, sizeof bits);
    std::printf("%s %08x\n", name, bits);
}

struct Values {
    float zero = 0, one = 1, large = 3e38f, above_one = 1 + 0x1p-12f;
    float infinity = std::numeric_limits<float>::infinity();
    float denormal = std::numeric_limits<float>::denorm_min();
};

int main()
{
    sycl::queue q;
    const Values *v = new (sycl::malloc_shared<Values>(1, q)) Values;
    show_bits<class Nan>(q, "nan", [=] { return __builtin_isnan(v->zero * v->infinity); });
    show_bits<class Pole>(q, "pole", [=] { return __builtin_isinf(v->large / v->zero); });
    show_bits<class Huge>(q, "overflow", [=] { return !__builtin_isfinite(v->large + v->large); });
    show_bits<class Zero>(q, "zero", [=] { return -v->one * v->zero + 0.0f; });
    show_bits<class Tiny>(q, "denormal", [=] { return v->denormal + v->denormal; });
    show_bits<class Fused>(q, "fused", [=] { return v->above_one * v->above_one - v->one; });
    show_bits<class Apart>(q, "apart", [=] {
        float product = v->above_one * v->above_one;
        return product - v->one;
    });
    show_bits<class Mixed>(q, "mixed", [=] {
        float fused = v->above_one * v->above_one - v->one;
        return fused + v->zero;
    });
}
