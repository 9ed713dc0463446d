/* The bytes with which each kind of file starts. */
#pragma once

#include "base/bytes.h"

#define ARCHIVE_MAGIC "!<arch>\n"
#define THIN_ARCHIVE_MAGIC "!<thin>\n"
#define BARE_BITCODE_MAGIC "BC\xC0\xDE"
#define ELF_MAGIC "\177ELF"
#define SPIRV_MAGIC "\x03\x02\x23\x07"

/* DPC++ keeps device code in sections named by this, the offload kind, '-' and the triple. */
#define BUNDLE_SECTION_PREFIX "__CLANG_OFFLOAD_BUNDLE__"

/* Bare, or in its wrapper. */
static inline bool is_bitcode(Bytes content)
{
    return bytes_start_with(content, BARE_BITCODE_MAGIC)
        || bytes_start_with(content, "\xDE\xC0\x17\x0B");
}
