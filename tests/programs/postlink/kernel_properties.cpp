// Compile-time kernel properties.
#include "common.hpp"
#include <sycl/sub_group.hpp>

namespace ext = sycl::ext::oneapi::experimental;

struct Sized {
    size_t *size;
    void operator()(sycl::nd_item<2> item) const
    {
        size[0] = item.get_local_range(1);
        size[1] = item.get_sub_group().get_max_local_range()[0];
    }
    auto get(ext::properties_tag) const
    {
        return ext::properties{ ext::work_group_size<2, 8>, ext::sub_group_size<8> };
    }
};

struct Hinted {
    size_t *size;
    void operator()(sycl::nd_item<1>) const
    {
        size[2] = 3;
    }
    auto get(ext::properties_tag) const
    {
        return ext::properties{ ext::work_group_size_hint<4>, ext::device_has<sycl::aspect::cpu> };
    }
};

int main()
{
    sycl::queue queue;
    size_t *size = sycl::malloc_shared<size_t>(3, queue);
    queue.parallel_for(sycl::nd_range<2>({ 2, 8 }, { 2, 8 }), Sized{ size });
    queue.parallel_for(sycl::nd_range<1>(4, 4), Hinted{ size });
    queue.wait();
    std::printf("%zu %zu %zu\n", size[0], size[1], size[2]);
}
