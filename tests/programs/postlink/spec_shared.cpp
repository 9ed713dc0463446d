// One constant in two kernels, one of which reads it twice.
#include "spec_constant.hpp"

inline constexpr sycl::specialization_id<int> common(4);
inline constexpr sycl::specialization_id<int> other(9);

int main()
{
    sycl::queue queue;
    auto set = [](sycl::handler &h) { h.set_specialization_constant<common>(6); };
    show_constants(queue, set, [](sycl::kernel_handler k) {
        return k.get_specialization_constant<common>() * k.get_specialization_constant<common>();
    });
    show_constants(queue, set, [](sycl::kernel_handler k) {
        return k.get_specialization_constant<other>() + k.get_specialization_constant<common>();
    });
}
