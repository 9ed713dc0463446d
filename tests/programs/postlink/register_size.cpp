// A kernel that asks for a large register file.
#include "common.hpp"
#include <sycl/ext/intel/experimental/grf_size_properties.hpp>

namespace ext = sycl::ext::oneapi::experimental;

struct Large {
    int *out;
    void operator()() const
    {
        *out = 256;
    }
    auto get(ext::properties_tag) const
    {
        return ext::properties{ sycl::ext::intel::experimental::grf_size<256> };
    }
};

int main()
{
    sycl::queue queue;
    int *out = sycl::malloc_shared<int>(1, queue);
    *out = 256;
    if (queue.get_device().is_gpu())
        queue.single_task(Large{ out }).wait();
    std::printf("%d\n", *out);
    show<class Small>(queue, [](int id) { return id; });
}
