/* Finds the device code in an archive, an object, a bundle or an offload container. It is an
 * action, so a file is only taken apart when its content is new. */
#pragma once

#include "daemon/action/action.h"
#include "daemon/request/client_files.h"

typedef struct {
    const char *member;    /* its name in the archive, or "" */
    const char *bundle;    /* DPC++'s name for the section, such as host-TRIPLE, or "" */
    const char *triple;    /* "" when only the code itself can tell */
    const char *arch;      /* as a container names it, or "" */
    Strings strings;       /* the container's others, as KEY=VALUE */
    uint16_t offload_kind; /* likewise */
    bool is_bitcode;
    Blob *code;
    uint32_t member_number; /* an archive may hold several members of one name */
} DeviceCode;

typedef VEC(DeviceCode) DeviceCodes;

/* Plainly code, but in a form that we do not read. */
typedef struct {
    const char *member; /* its name in the archive, or "" */
    const char *reason; /* what it is and the way out, for a message */
} UnreadCode;

typedef struct {
    DeviceCodes codes;
    VEC(UnreadCode) unread;
    bool is_all_elf;          /* an ELF file, or an archive of nothing else */
    bool uses_kernel_bundles; /* its host code may; see kernel_bundles.h */
} FileContents;

/* Whether the file starts like one that wraps code. Any other can be unpacked too, and is then
 * judged as an archive's member would be. */
bool unpack_applies(const ClientFile *file);
Action *unpack_action(Session *session, const ClientFile *file);
FileContents unpack_result(Session *session, const Action *action);
/* "libm.a(sin.o)", or the file's name alone when the member's is "". */
const char *member_label(Arena *arena, const char *file, const char *member);

/* Identifies the files that a thin archive names. */
bool unpack_thin_archive(Session *session, const ClientFile *archive, ClientFile **members,
                         size_t *count, Error *err);
