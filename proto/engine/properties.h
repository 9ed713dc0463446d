/* SYCL property sets, in the text form that DPC++'s clang-offload-wrapper reads:
 *
 *     [SYCL/misc properties]
 *     optLevel=1|2
 *     aspects=2|gAAAAAAAAAgBAAAA
 *
 * Type 1 is a u32. Type 2 is a u64 count of bits and the bytes, in base64 with the low
 * bits first. */
#pragma once

#include "base/codec.h"

#define SET_LIBRARY_MASK "SYCL/devicelib req mask"
#define SET_REQUIREMENTS "SYCL/device requirements"
#define SET_SPEC_CONSTANTS "SYCL/specialization constants"
#define SET_SPEC_DEFAULTS "SYCL/specialization constants default values"
#define SET_OMITTED_ARGUMENTS "SYCL/kernel param opt"
#define SET_EXPORTS "SYCL/exported symbols"
#define SET_IMPORTS "SYCL/imported symbols"
#define SET_MISC "SYCL/misc properties"
#define SET_ASSERT_USED "SYCL/assert used"
#define SET_IMPLICIT_LOCAL "SYCL/implicit local arg"
#define SET_DEVICE_GLOBALS "SYCL/device globals"

/* A requirement, as text: the one device that an image was compiled for. */
#define PROPERTY_COMPILE_TARGET "compile_target"

typedef struct {
    const char *set, *name;
    Bytes bytes; /* data is NULL for a number */
    uint64_t bits;
    uint32_t number;
} Property;

/* The order within a set matters: it lays out the specialization constants. */
typedef struct {
    Arena *arena;
    VEC(Property) list;
} Properties;

/* These copy the name. */
void properties_add_number(Properties *properties, const char *set, const char *name,
                           uint32_t number);
void properties_add_bytes(Properties *properties, const char *set, const char *name, Bytes bytes);
void properties_add_bits(Properties *properties, const char *set, const char *name, Bytes bytes,
                         uint64_t bits);

const char *properties_format(const Properties *properties);
bool properties_parse(const char *text, Properties *properties);
