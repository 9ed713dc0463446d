// kernels NAME: runs one kernel several times, and prints its fastest time in milliseconds.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <sycl/sycl.hpp>

constexpr int bodies = 8192, side = 512, cells = 1 << 22, rounds = 20;

static void n_body(sycl::queue &queue, const float *in, float *out)
{
    queue.parallel_for<class NBody>(bodies, [=](sycl::id<1> id) {
        const float *x = in, *y = x + bodies, *z = y + bodies, *mass = z + bodies;
        float pull_x = 0, pull_y = 0, pull_z = 0;
        for (int other = 0; other < bodies; other++) {
            float dx = x[other] - x[id], dy = y[other] - y[id], dz = z[other] - z[id];
            float inverse = 1 / sycl::sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
            float strength = mass[other] * inverse * inverse * inverse;
            pull_x += dx * strength;
            pull_y += dy * strength;
            pull_z += dz * strength;
        }
        out[id] = pull_x + pull_y + pull_z;
    });
}

static void matrix_product(sycl::queue &queue, const float *in, float *out)
{
    queue.parallel_for<class Product>(sycl::range<2>(side, side), [=](sycl::id<2> id) {
        int row = static_cast<int>(id[0]), column = static_cast<int>(id[1]);
        float sum = 0;
        for (int k = 0; k < side; k++)
            sum += in[row * side + k] * in[k * side + column];
        out[row * side + column] = sum;
    });
}

static void maths_functions(sycl::queue &queue, const float *in, float *out)
{
    queue.parallel_for<class Maths>(cells, [=](sycl::id<1> id) {
        float x = in[id];
        out[id] = sycl::exp(-x) * sycl::sin(x) + sycl::log(1 + x) / sycl::sqrt(2 + x);
    });
}

int main(int count, char **words)
{
    std::string name = count > 1 ? words[1] : "";
    auto run = n_body;
    if (name == "product")
        run = matrix_product;
    else if (name == "maths")
        run = maths_functions;
    else if (name != "n-body")
        return 2;
    sycl::queue queue;
    float *in = sycl::malloc_shared<float>(cells, queue);
    float *out = sycl::malloc_shared<float>(cells, queue);
    for (int i = 0; i < cells; i++)
        in[i] = static_cast<float>(i % 1021) / 1021;
    std::chrono::duration<double, std::milli> fastest = std::chrono::hours(1);
    for (int round = 0; round < rounds; round++) {
        auto start = std::chrono::steady_clock::now();
        run(queue, in, out);
        queue.wait();
        fastest = std::min<decltype(fastest)>(fastest, std::chrono::steady_clock::now() - start);
    }
    std::printf("%f\n", fastest.count());
}
