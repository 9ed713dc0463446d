#include "kernel.hpp"

struct Fill;
struct Squares;

void fill(int *data)
{
    launch<Fill>([=] { data[global_id()] = twice(global_id()); });
}

void squares(int *data)
{
    launch<Squares>([=] { data[global_id()] = global_id() * global_id(); });
}
