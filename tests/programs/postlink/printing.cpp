// printf and streams.
#include "common.hpp"
#include <sycl/ext/oneapi/experimental/builtins.hpp>
#include <sycl/stream.hpp>

int main()
{
    sycl::queue queue;
    queue
        .single_task<class Printf>(
            [] { sycl::ext::oneapi::experimental::printf("printf %d\n", 12); })
        .wait();
    queue
        .submit([](sycl::handler &handler) {
            sycl::stream out(256, 64, handler);
            handler.single_task<class Stream>([=] { out << "stream " << 34 << sycl::endl; });
        })
        .wait();
}
