kernel void clamp_ids(global int *data)
{
    int id = get_global_id(0);
    data[id] = clamp(id, 1, 2);
}
