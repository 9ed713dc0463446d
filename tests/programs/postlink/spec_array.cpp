// Arrays and vectors as specialization constants.
#include "spec_constant.hpp"

#include <array>
#include <sycl/vector.hpp>

inline constexpr sycl::specialization_id<std::array<int, 4>> weights(std::array<int, 4>{ 1, 2, 3,
                                                                                         4 });
inline constexpr sycl::specialization_id<std::array<short, 20>> sparse(std::array<short, 20>{ 5 });
inline constexpr sycl::specialization_id<sycl::float2> pair(0.5F, 0.25F);

int main()
{
    sycl::queue queue;
    show_constants(
        queue,
        [](sycl::handler &h) {
            h.set_specialization_constant<weights>({ 10, 20, 30, 40 });
            std::array<short, 20> full{};
            full[19] = 700;
            h.set_specialization_constant<sparse>(full);
        },
        [](sycl::kernel_handler k) {
            float sum = k.get_specialization_constant<pair>()[1];
            for (int weight : k.get_specialization_constant<weights>())
                sum += weight;
            for (short item : k.get_specialization_constant<sparse>())
                sum += item;
            return sum;
        });
}
