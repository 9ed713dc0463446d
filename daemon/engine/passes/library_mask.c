/* The fallback device libraries that the runtime must link in, since the image lacks them. */
#include "daemon/engine/passes/passes.h"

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

static bool mentions_double(LLVMValueRef function)
{
    char *type = LLVMPrintTypeToString(LLVMGlobalGetValueType(function));
    bool found = strstr(type, "double");
    LLVMDisposeMessage(type);
    return found;
}

static int library_of(LLVMValueRef function, const char *name)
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
    if (!text_starts_with(name, "imf_"))
        return mentions_double(function) ? MATHS_FP64 : MATHS;
    if (mentions_double(function))
        return INTEL_MATHS_FP64;
    return strstr(name, "bfloat16") || strstr(name, "bf16") ? INTEL_BFLOAT16 : INTEL_MATHS;
}

bool pass_library_mask(Image *image, Error *err)
{
    (void)err;
    uint32_t mask = 0;
    ir_each_function (function, image->module) {
        const char *name = text_after(ir_name(function), "__devicelib_");
        if (name && LLVMIsDeclaration(function))
            mask |= 1U << library_of(function, name);
    }
    properties_add_number(&image->properties, SET_LIBRARY_MASK, "DeviceLibReqMask", mask);
    return true;
}
