// flags: -fsycl-allow-device-image-dependencies
#include "common.hpp"
// Functions are exported, for other images to import.

SYCL_EXTERNAL __attribute__((noinline)) int offered(int value)
{
    return value + 50;
}

int main()
{
    sycl::queue queue;
    show<class Calls>(queue, [](int id) { return id + 1; });
}
