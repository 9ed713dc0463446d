// An fp64 kernel must not share an image with its neighbours.
#include "common.hpp"

int main()
{
    sycl::queue queue;
    double scale = 2.5;
    show<class Single>(queue,
                       [](int id) { return static_cast<int>(static_cast<float>(id) * 1.5F); });
    show<class Double>(queue, [=](int id) { return static_cast<int>(id * scale); });
    show<class Integer>(queue, [](int id) { return id; });
}
