/* Describes an image to the SYCL runtime, one property set at a time. */
#include "daemon/engine/post_link/steps.h"
#include "daemon/engine/sycl.h"
#include "proto/engine/builtins.h"

/* The fallback device libraries that the runtime must link in, since the image lacks them. */

/* The runtime's bit for each. */
enum {
    ASSERT = 0,
    MATHS = 1,
    MATHS_FP64 = 2,
    COMPLEX = 3,
    COMPLEX_FP64 = 4,
    STRING = 5,
    INTEL_MATHS = 6,
    INTEL_MATHS_FP64 = 7,
    INTEL_BFLOAT16 = 8
};

static int library_of(Arena *arena, LLVMValueRef function, const char *name)
{
    static const char *const complex[] = { "cabs*", "cacos*", "carg*",  "casin*", "catan*",
                                           "ccos*", "cexp*",  "cimag*", "clog*",  "cpolar*",
                                           "cpow*", "cproj*", "creal*", "csin*",  "csqrt*",
                                           "ctan*", "__div*", "__mul*", NULL };
    if (text_starts_with(name, "assert_"))
        return ASSERT;
    if (text_starts_with(name, "mem"))
        return STRING;
    if (text_matches_any(name, complex))
        return text_ends_with(name, "f") || text_ends_with(name, "sc3") ? COMPLEX : COMPLEX_FP64;
    const char *type =
        ir_take_message(arena, LLVMPrintTypeToString(LLVMGlobalGetValueType(function)));
    if (!text_starts_with(name, "imf_"))
        return strstr(type, "double") ? MATHS_FP64 : MATHS;
    if (strstr(type, "double"))
        return INTEL_MATHS_FP64;
    return strstr(name, "bfloat16") || strstr(name, "bf16") ? INTEL_BFLOAT16 : INTEL_MATHS;
}

static void add_library_mask(Image *image)
{
    uint32_t mask = 0;
    ir_each_function (function, image->module) {
        const char *name = text_after(ir_name(function), "__devicelib_");
        if (name && LLVMIsDeclaration(function))
            mask |= 1U << library_of(image->arena, function, name);
    }
    properties_add_number(&image->properties, SET_LIBRARY_MASK, "DeviceLibReqMask", mask);
}

/* What a device must have to load the image. Splitting has made the kernels agree on it. */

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

static void add_requirements(Image *image)
{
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
}

/* The compiler removes unused kernel arguments, and the runtime must know which not to pass. */
static void add_omitted_arguments(Image *image)
{
    Values kernels = image_kernels(image);
    vec_each (kernel, &kernels) {
        Numbers omitted = sycl_numbers(image->arena, *kernel, "sycl_kernel_omit_args");
        size_t size = (omitted.count + 7) / 8;
        unsigned char *mask = arena_alloc(image->arena, 1, size);
        for (size_t i = 0; i < omitted.count; i++)
            mask[i / 8] |= (unsigned char)((omitted.items[i] != 0) << (i % 8));
        if (omitted.count)
            properties_add_bits(&image->properties, SET_OMITTED_ARGUMENTS, ir_name(*kernel),
                                (Bytes){ (const char *)mask, size }, omitted.count);
    }
}

/* The functions that the runtime may link between images. */
static void add_linked_symbols(Image *image)
{
    ir_each_function (function, image->module) {
        const char *name = ir_name(function);
        if (!ir_is_kernel(function) && map_get(&image->is_root, name))
            properties_add_number(&image->properties, SET_EXPORTS, name, 1);
        else if (LLVMIsDeclaration(function) && !text_starts_with(name, "llvm.")
                 && !text_starts_with(name, "__") && !spirv_provides(name))
            properties_add_number(&image->properties, SET_IMPORTS, name, 1);
    }
}

/* What the runtime turns into options for the device's compiler. */

static const struct {
    const char *attribute, *property;
} options[] = {
    { "sycl-register-alloc-mode", "sycl-register-alloc-mode" },
    { "sycl-grf-size", "sycl-grf-size" },
    { "sycl-optlevel", "optLevel" },
};

static void add_compile_options(Image *image)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *value = NULL;
        ir_each_function (function, image->module)
            if (!value && map_get(&image->is_root, ir_name(function)))
                value = ir_attribute(image->arena, function, options[i].attribute);
        if (value)
            properties_add_number(&image->properties, SET_MISC, options[i].property,
                                  (uint32_t)strtoul(value, NULL, 10));
    }
}

/* The kernels that can reach an assert, after which the runtime may have to look for a failure. */
static void add_assert_use(Image *image)
{
    LLVMValueRef failure = LLVMGetNamedFunction(image->module, "__devicelib_assert_fail");
    if (!failure)
        return;
    Values functions = { 0 };
    vec_push(image->arena, &functions, failure);
    Values kernels = image_kernels_reaching(image, &functions);
    vec_each (kernel, &kernels)
        properties_add_number(&image->properties, SET_ASSERT_USED, ir_name(*kernel), 1);
}

/* Where a kernel takes the dynamic local memory that the runtime adds as an argument. */
static void add_implicit_local(Image *image)
{
    static const char marker[] = "sycl-implicit-local-arg";
    Values kernels = image_kernels(image);
    vec_each (kernel, &kernels) {
        if (!ir_attribute(image->arena, *kernel, "sycl-work-group-static"))
            continue;
        uint32_t position = UINT32_MAX; /* its local memory is all static */
        for (unsigned i = 0; i < LLVMCountParams(*kernel); i++)
            if (LLVMGetStringAttributeAtIndex(*kernel, i + 1, marker, sizeof marker - 1))
                position = i;
        properties_add_number(&image->properties, SET_IMPLICIT_LOCAL, ir_name(*kernel), position);
    }
}

/* The host reaches a device global by its unique id, so that becomes its visible name. */
static void add_device_globals(Image *image)
{
    AllVariableAttributes variables = variable_attributes(image->arena, image->module);
    vec_each (global, &variables) {
        if (!global->id)
            continue;
        Buffer value = { .arena = image->arena };
        put_u32(&value, global->size);
        put_u32(&value, global->lives_in_image);
        properties_add_bytes(&image->properties, SET_DEVICE_GLOBALS, global->id,
                             buffer_bytes(&value));
        LLVMSetLinkage(global->variable, LLVMExternalLinkage);
        ir_rename(global->variable, global->id);
        /* LLVM cannot write the decoration that DPC++ asks for here; the name serves instead. */
        LLVMGlobalEraseMetadata(global->variable,
                                ir_metadata_kind(global->variable, "spirv.Decorations"));
    }
}

/* The sets are in sycl-post-link's order. */
bool step_properties(Image *image, Error *err)
{
    add_library_mask(image);
    add_requirements(image);
    if (!step_spec_constants(image, err))
        return false;
    add_omitted_arguments(image);
    add_linked_symbols(image);
    add_compile_options(image);
    add_assert_use(image);
    add_implicit_local(image);
    add_device_globals(image);
    return true;
}
