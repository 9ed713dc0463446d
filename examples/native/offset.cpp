#include "kernel.hpp"

struct Offset;

void offset(int *data)
{
    launch<Offset>([=] { data[global_id()] = global_id() + 100; });
}
