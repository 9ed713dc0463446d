#ifdef __NVPTX__
float __nv_exp2f(float power);
#define exp2 __nv_exp2f
#endif

float scale(float value)
{
    return exp2(value);
}
