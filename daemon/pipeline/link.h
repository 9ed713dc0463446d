/* `syclink link`: the native pipeline. link.c lists its steps, and each has a file. */
#pragma once

#include "daemon/pipeline/target.h"
#include "daemon/program/program.h"
#include "daemon/request/client_files.h"

bool link_command(Session *session, Error *err);

typedef struct {
    const ClientFile *file;
    const char *name;     /* for messages */
    ModuleUse use;        /* of the modules in it */
    bool needs_unpacking; /* or else the file is itself one module */
} Input;

typedef struct {
    Closure closure;
    const char *label;
    Strings kernels;
    Action *lowered; /* linked and post-linked; for SPIR-V, emitted too */
    Actions emits;   /* for each architecture */
    Actions aot;     /* for each architecture; NULL for JIT */
} LinkedImage;

typedef struct {
    Session *session;
    Arena *arena;
    LinkOptions options;
    const Tool *engine;
    VEC(Arch) archs;
    bool is_aot;
    VEC(Input) inputs;
    Strings files_read;

    const Target *target;
    const char *triple;
    Program program;
    VEC(LinkedImage) images;
    Action *whole; /* the link itself, whose outputs are the packed files */
} Link;

bool link_find_inputs(Link *link, Error *err);
bool link_load_modules(Link *link, Error *err);
bool link_outline_modules(Link *link, Error *err);
bool link_emit_images(Link *link, Error *err);
bool link_compile_images(Link *link, Error *err);
bool link_pack(Link *link, Error *err);
void link_pack_table(Link *link);
bool link_deliver_table(Link *link, Error *err);

/* Keys an outlined module by what an image takes from it. */
void outline_add_to_key(const Module *module, const ModuleChoices *chosen, Key *key);
/* An action that builds one product of a closure. */
Action *link_image_action(Link *link, const Closure *closure, const char *label, Product product);
/* What the output holds for one image and architecture. */
Blob *link_binary(const Link *link, const LinkedImage *image, size_t arch);
const char *link_properties(const LinkedImage *image);

/* What -v, --dry-run, --save-temps and their like print and write. */
bool link_wants_details(const LinkOptions *options);
void link_print_steps(Link *link);
bool link_write_details(Link *link, Error *err);
bool link_write_dependencies(Link *link, Error *err);
