// With scale.cl: code from two files, libclc and libdevice.
float scale(float value);

kernel void saxpy(global float *data)
{
    size_t id = get_global_id(0);
    data[id] = scale(id) + sqrt((float)(id * id));
}
