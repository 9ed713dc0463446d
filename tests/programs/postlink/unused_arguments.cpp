// Accessors have arguments that the compiler removes.
#include "common.hpp"

int main()
{
    sycl::queue queue;
    sycl::buffer<int, 2> buffer(sycl::range<2>(2, 3));
    queue.submit([&](sycl::handler &handler) {
        sycl::accessor out(buffer, handler, sycl::write_only);
        int unused = 5, used = 7;
        handler.parallel_for<class Fill>(
            sycl::nd_range<2>({ 2, 3 }, { 1, 1 }), [=](sycl::nd_item<2> item) {
                (void)unused;
                out[item.get_global_id()] = used + static_cast<int>(item.get_global_linear_id());
            });
    });
    sycl::host_accessor result(buffer);
    std::printf("%d %d\n", result[0][1], result[1][2]);
}
