#include <cstdio>

int sum_of_squares(int count);

int main()
{
    std::printf("sum of squares: %d\n", sum_of_squares(8));
}
