// Defines what external.cpp calls, and something that nobody does.
#include "common.hpp"

SYCL_EXTERNAL int triple(int value)
{
    return 3 * value;
}

SYCL_EXTERNAL double unused(double value)
{
    return value / 3;
}
