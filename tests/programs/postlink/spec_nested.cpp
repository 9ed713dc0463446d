// Nested composites, with a default of all zeros.
#include "spec_constant.hpp"

struct Inner {
    short a;
    float b[2];
};
struct Outer {
    char tag;
    Inner parts[2];
    long last;
};
inline constexpr sycl::specialization_id<Outer> outer(Outer{
    1, { { 2, { 3, 4 } }, { 5, { 6, 7 } } }, 8 });
inline constexpr sycl::specialization_id<Inner> zero;

int main()
{
    sycl::queue queue;
    show_constants(
        queue,
        [](sycl::handler &h) {
            h.set_specialization_constant<outer>(
                Outer{ 10, { { 20, { 30, 40 } }, { 50, { 60, 70 } } }, 80 });
            h.set_specialization_constant<zero>(Inner{ 1000, { 0, 0.5F } });
        },
        [](sycl::kernel_handler k) {
            Outer value = k.get_specialization_constant<outer>();
            Inner other = k.get_specialization_constant<zero>();
            return value.tag + value.parts[0].b[1] + value.parts[1].a + value.parts[1].b[0]
                 + value.last + other.a + other.b[1];
        });
}
