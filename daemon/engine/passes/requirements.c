/* What a device must have to load the image. Splitting has made the kernels agree on it. */
#include "daemon/engine/passes/passes.h"
#include "daemon/engine/sycl.h"

static int compare_decimals(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    return strlen(a) != strlen(b) ? (int)strlen(a) - (int)strlen(b) : strcmp(a, b);
}

static void add_aspects(Image *image)
{
    Strings all = { 0 };
    ir_each_function (function, image->module) {
        Strings aspects = sycl_aspects(image->arena, function);
        vec_each (aspect, &aspects)
            strings_add_once(image->arena, &all, *aspect);
    }
    vec_sort(&all, compare_decimals);
    Buffer encoded = { .arena = image->arena };
    vec_each (aspect, &all)
        put_u32(&encoded, (uint32_t)strtoul(*aspect, NULL, 10));
    properties_add_bytes(&image->properties, SET_REQUIREMENTS, "aspects", buffer_bytes(&encoded));
}

/* None if the kernels differ, as those of OpenCL may. */
static Numbers common_numbers(Image *image, const char *metadata)
{
    Numbers common = { 0 };
    Values kernels = image_kernels(image);
    vec_each (kernel, &kernels) {
        Numbers numbers = sycl_numbers(image->arena, *kernel, metadata);
        if (kernel == kernels.items)
            common = numbers;
        if (!numbers.count || numbers.count != common.count
            || memcmp(numbers.items, common.items, numbers.count * sizeof *numbers.items) != 0)
            return (Numbers){ 0 };
    }
    return common;
}

static void add_single(Image *image, const char *name, const char *metadata)
{
    Numbers numbers = common_numbers(image, metadata);
    if (numbers.count)
        properties_add_number(&image->properties, SET_REQUIREMENTS, name,
                              (uint32_t)numbers.items[0]);
}

bool pass_requirements(Image *image, Error *err)
{
    (void)err;
    add_aspects(image);
    add_single(image, "reqd_sub_group_size", "intel_reqd_sub_group_size");
    Numbers sizes = common_numbers(image, "reqd_work_group_size");
    Buffer encoded = { .arena = image->arena };
    vec_each (size, &sizes)
        put_u64(&encoded, *size);
    if (sizes.count)
        properties_add_bytes(&image->properties, SET_REQUIREMENTS, "reqd_work_group_size_uint64_t",
                             buffer_bytes(&encoded));
    add_single(image, "work_group_num_dim", "work_group_num_dim");
    return true;
}
