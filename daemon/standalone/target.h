/* The kinds of device that the standalone linker links for. */
#pragma once

#include "daemon/link/link_target.h"
#include "daemon/program/container.h"
#include "daemon/standalone/options.h"
#include "proto/engine/targets.h"

/* What a target_NAME.c fills in. */
typedef struct {
    const char *default_triple;
    const char *const *triples; /* patterns of its triples; first its name in TARGETS */
    const char *arch_prefix;    /* of all its architectures' names; NULL if they have none */
    const char *code_extension, *binary_extension;
    uint16_t binary_kind;                 /* the IMAGE_KIND of its AOT results */
    bool emits_for_each_arch;             /* or else all share one SPIR-V image */
    bool (*provides)(const char *symbol); /* whether it may stay undefined */
    /* Fails with ERR_INPUT on an unknown architecture or a missing tool. */
    bool (*plan_arch)(Session *session, const LinkOptions *options, Arch *arch, Error *err);
    /* Device libraries that are linked last, where they exist. May be NULL. */
    Strings (*default_libraries)(Arena *arena, const Arch *arch);
} Target;

#define X(name, ...) extern const Target name##_target;
TARGETS(X)
#undef X

/* NULL for a triple that is not a device's. */
const Target *target_for_triple(const char *triple);
/* The target that an architecture's name implies, or NULL. */
const Target *target_for_arch(const char *arch);
/* The triple as LLVM's back end wants it. */
const char *target_emit_triple(const Target *target, const char *triple);
