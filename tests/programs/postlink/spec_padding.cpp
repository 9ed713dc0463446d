// A composite with padding inside and at its end.
#include "spec_constant.hpp"

struct Padded {
    char first;
    double second;
    bool third;
};
struct alignas(16) Aligned {
    int only;
};
inline constexpr sycl::specialization_id<char> before(1);
inline constexpr sycl::specialization_id<Padded> padded(Padded{ 2, 0.5, true });
inline constexpr sycl::specialization_id<Aligned> aligned(Aligned{ 400 });

int main()
{
    sycl::queue queue;
    show_constants(
        queue,
        [](sycl::handler &h) {
            h.set_specialization_constant<padded>(Padded{ 7, 0.25, false });
            h.set_specialization_constant<aligned>(Aligned{ 800 });
        },
        [](sycl::kernel_handler k) {
            int start = k.get_specialization_constant<before>();
            Padded value = k.get_specialization_constant<padded>();
            return start + value.first + value.second + (value.third ? 30 : 0)
                 + k.get_specialization_constant<aligned>().only;
        });
}
