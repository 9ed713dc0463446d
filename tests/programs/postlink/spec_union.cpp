// Unions whose default value leaves bytes undefined that another member uses.
#include "spec_constant.hpp"

union Narrow {
    char small;
    long large;
    constexpr Narrow() : small(1)
    {
    }
    constexpr Narrow(long value) : large(value)
    {
    }
};
inline constexpr sycl::specialization_id<Narrow> narrow{};

int main()
{
    sycl::queue queue;
    show_constants(
        queue, [](sycl::handler &h) { h.set_specialization_constant<narrow>(Narrow(0x50002L)); },
        [](sycl::kernel_handler k) {
            Narrow value = k.get_specialization_constant<narrow>();
            return value.small == 1 ? 1 : value.large;
        });
}
