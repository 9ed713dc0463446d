// Half precision, 64-bit atomics and a declared aspect.
#include "common.hpp"
#include <sycl/atomic_ref.hpp>

int main()
{
    sycl::queue queue;
    long *sum = sycl::malloc_shared<long>(1, queue);
    *sum = 0;
    sycl::half scale = 2;
    show<class Half>(queue, [=](int id) { return static_cast<int>(sycl::half(id) * scale); });
    show<class Atomic>(queue, [=](int id) {
        sycl::atomic_ref<long, sycl::memory_order::relaxed, sycl::memory_scope::device>(*sum) += id;
        return id;
    });
    queue
        .single_task<class Declared>([=] [[sycl::device_has(sycl::aspect::cpu)]] () { *sum += 10; })
        .wait();
    std::printf("%ld\n", *sum);
}
