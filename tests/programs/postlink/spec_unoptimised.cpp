// flags: -O0
// Unoptimised code reaches the constants through stack slots.
#include "spec_constant.hpp"

struct Padded {
    char first;
    double second;
    bool third;
};
inline constexpr sycl::specialization_id<Padded> padded(Padded{ 2, 0.5, true });

int main()
{
    sycl::queue queue;
    show_constants(
        queue,
        [](sycl::handler &h) { h.set_specialization_constant<padded>(Padded{ 7, 0.25, false }); },
        [](sycl::kernel_handler k) {
            Padded value = k.get_specialization_constant<padded>();
            return value.first + value.second + (value.third ? 30 : 0);
        });
}
