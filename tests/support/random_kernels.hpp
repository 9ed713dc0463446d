// What the kernels of random_kernels.awk share.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using f16 = _Float16;
using f32 = float;
using f64 = double;
template <class T, int Length> using Vector = T __attribute__((ext_vector_type(Length)));

template <class Name, class Body> [[clang::sycl_kernel]] void launch(const Body &body)
{
    body();
}

extern "C" const Vector<u64, 3> __spirv_BuiltInGlobalInvocationId;

inline u64 item_on_host;

inline u64 item()
{
#ifdef __SYCL_DEVICE_ONLY__
    return __spirv_BuiltInGlobalInvocationId.x;
#else
    return item_on_host;
#endif
}

// Keeps what it points at in memory.
template <class T> [[clang::noinline]] T *opaque(T *pointer)
{
    T *volatile hidden = pointer;
    return hidden;
}

// An integer as it is, and some digits of any other number.
template <class T> auto number(T x)
{
    if constexpr (T(0.5) == 0)
        return x;
    else
        return x > -60000 && x < 60000 ? i32(f64(x) * 16) : 7;
}

template <class T> u64 mix(u64 sum, T x)
{
    return (sum ^ sum >> 29 ^ number(x)) * 1099511628211;
}

template <class T> T quotient(T a, T b)
{
    return b == 0 || b == T(-1) ? a : a / b;
}

template <class T> T remainder(T a, T b)
{
    return b == 0 || b == T(-1) ? a : a % b;
}

template <class T> T least(T a, T b)
{
    return a < b ? a : b;
}

template <class T> T rotated(T a, T b)
{
    return __builtin_rotateleft32(__builtin_bswap32(a), b);
}

template <class T> T counted(T a, T b)
{
    return __builtin_popcountl(a) + (b ? __builtin_clzl(b) + __builtin_ctz(b | 256) : 0);
}

// The plain link cannot report the overflow of a product, or of a sum of bytes.
template <class T> T checked(T a, T b)
{
    decltype(a + b) sum;
    return __builtin_add_overflow(+a, +b, &sum) ? 1 : sum;
}

template <class T> T saturated(T a, T b)
{
    return a > b ? u64(a) - u64(b) : 0;
}
