// Scalar specialization constants of each width.
#include "spec_constant.hpp"

inline constexpr sycl::specialization_id<char> tiny(3);
inline constexpr sycl::specialization_id<double> real(0.25);
inline constexpr sycl::specialization_id<bool> flag(true);
inline constexpr sycl::specialization_id<short> small(-20);
inline constexpr sycl::specialization_id<long> large(1000);
inline constexpr sycl::specialization_id<float> single(0.5F);

int main()
{
    sycl::queue queue;
    show_constants(
        queue,
        [](sycl::handler &h) {
            h.set_specialization_constant<real>(0.75);
            h.set_specialization_constant<flag>(false);
            h.set_specialization_constant<large>(5000);
        },
        [](sycl::kernel_handler k) {
            return k.get_specialization_constant<tiny>() + k.get_specialization_constant<real>()
                 + (k.get_specialization_constant<flag>() ? 100 : 0)
                 + k.get_specialization_constant<small>() + k.get_specialization_constant<large>()
                 + k.get_specialization_constant<single>();
        });
}
