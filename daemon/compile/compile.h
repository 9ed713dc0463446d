/* The parts of one source's compile in a graph: a device pass for each target, and a host pass. The
 * old offload driver then bundles their outputs, unless a link follows. The new one packages the
 * device code before the host pass, which embeds it.
 *
 * In a command that links too, the old driver runs only one target's pass before the host pass, and
 * the others when their device links begin. Each of those is a compile of its own, with no host
 * pass.
 *
 * A precompiled header has a part for each pass, which earlier jobs leave in the client. */
#pragma once

#include "daemon/graph/graph.h"

/* What stands for a pass's temporary directory in debug info and in messages. */
#define STABLE_DIRECTORY "/syclink"

typedef struct {
    JobRange jobs, device_passes;
    Job *host_pass;              /* or NULL */
    Job *packager, *bundler;     /* one of them at most */
    const char *header, *footer; /* the temporary files that the host pass includes */
    const char *source;
    const char *pch_directory;   /* the client's, with those parts */
    const char *object;          /* the user's file; NULL if a link follows */
    const char *dependency_file; /* NULL for none */
    /* Random, and part of the names of file-local specialization constants and device globals. The
     * second replaces the first in each pass. */
    const char *drivers_prefix, *unique_prefix;
    bool renews_prefix; /* in each copy of its parked compilers, because it has such names */

    const Tool *compiler, *packer; /* the second runs the packager's or the bundler's job */
    /* A header of SYCL's that the host pass is to read with other text; or both NULL. */
    const char *remapped_path, *remapped_text;
} Compile;

/* The compile that starts at `first`. Fails with ERR_PASSTHROUGH for jobs of any other shape. */
bool compile_find(const Graph *graph, Job *first, Compile *compile, Error *err);
/* The host pass, if there is one, is the last. */
size_t compile_pass_count(const Compile *compile);
Job *compile_pass(const Compile *compile, size_t index);
bool compile_uses_pch(const Compile *compile);
/* The temporary file that a job writes; NULL if that is the user's object. */
const char *compile_output_of(Arena *arena, const Job *job);

/* A pass's files in a directory of its own. */
#define PASS_HEADER "header.h"
#define PASS_FOOTER "footer.h"
#define PASS_OUTPUT "output"
#define PASS_DEPENDENCIES "headers.d"
#define PASS_DEVICE_CODE "device-code"
#define PASS_REMAPPED "remapped.h"

/* The pass's command, with those files in `directory`. */
Strings compile_pass_command(Arena *arena, const Compile *compile, const Job *pass,
                             const char *directory);
/* The packager's or the bundler's job, on the outputs of the passes. It writes PASS_OUTPUT. */
ToolJob compile_packing_job(Session *session, const Compile *compile, const Blobs *outputs);
/* Gives the unique prefix to the later passes over the same source, whose code must have the names
 * that this host pass has seen. */
void compile_share_prefix(const Graph *graph, const Compile *compile);
/* Of all its commands, tools and directory, but of no file that it reads. The prefix counts only
 * where another compile has chosen it. */
Digest compile_digest(Session *session, const Compile *compile);
