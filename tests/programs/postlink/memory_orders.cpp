// Memory orders that DPC++ passes on as they are, though SPIR-V forbids them.
#include "common.hpp"
#include <sycl/atomic_ref.hpp>

using order = sycl::memory_order;
template <order Default> using Atomic = sycl::atomic_ref<int, Default, sycl::memory_scope::device>;

int main()
{
    sycl::queue queue;
    int *cells = sycl::malloc_shared<int>(4, queue);
    show<class Orders>(queue, [=](int id) {
        Atomic<order::acq_rel> cell(cells[id]);
        cell.store(id, order::acq_rel);
        int expected = id;
        cell.compare_exchange_strong(expected, id + 10);
        cell.compare_exchange_weak(expected, 0, order::release);
        cell.compare_exchange_strong(expected, id + 20, order::relaxed, order::acquire);
        cell.compare_exchange_strong(expected, 0, order::release, order::seq_cst);
        return cell.load(order::acq_rel) + expected;
    });
}
