/* libFuzzer targets for the parsers that we wrote. The program's name chooses one. */
#include "base/bitcode.h"
#include "base/config_file.h"
#include "base/files.h"
#include "base/response_file.h"
#include "base/spirv.h"
#include "cache/remote/entry.h"
#include "daemon/cluster/job_archive.h"
#include "daemon/commands/property_report.h"
#include "daemon/graph/spirv_names.h"
#include "daemon/link/unreadable.h"
#include "daemon/plan/graph_builder.h"
#include "daemon/program/container.h"
#include "daemon/program/module_ids.h"
#include "daemon/program/objects.h"
#include "daemon/program/wrapped_images.h"
#include "daemon/standalone/options.h"
#include "daemon/targets/ocloc_elf.h"
#include "proto/engine/summary.h"

#include <errno.h>
#include <libelf.h>
#include <sys/socket.h>
#include <unistd.h>

static Error err;

static void protocol(Arena *arena, Bytes input)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        abort();
    fd_write_all(ends[0], input);
    close(ends[0]);
    Observation seen;
    if (observation_decode(input, arena, &seen))
        observation_accesses(&seen, arena, &(FileAccesses){ 0 }, &err);
    for (Frame frame; frame_receive(ends[1], -1, -1, &frame, &err); frame_release(&frame))
        message_unpack(&frame, arena, &request__descriptor, &err);
    close(ends[1]);
}

static void response_file(Arena *arena, Bytes input)
{
    Strings words = words_split(arena, text_decode(arena, input));
    Strings again = words_split(arena, bytes_of(words_quote(arena, &words)));
    if (!text_equal(strings_join(arena, &words, "|"), strings_join(arena, &again, "|")))
        abort();
    LinkOptions options;
    link_options_parse(&words, arena, &options, &err);
}

static void job_list(Arena *arena, Bytes input)
{
    JobList list;
    Jobs jobs = { 0 };
    Policy policy = policy_private();
    if (job_list_parse(input, "/tmp", arena, &list))
        jobs_from_list(arena, &list, &policy, &jobs, &err);
}

static void bitcode_head(Arena *arena, Bytes input)
{
    bitcode_llvm_major(bitcode_producer(arena, input));
    bitcode_is_cut_short(input);
    bitcode_may_have_attachment(input, "srcloc");
    ModuleIds found;
    module_ids_scan(input, DIGEST_XXH3, arena, &found);
}

static void container(Arena *arena, Bytes input)
{
    FileImages entries = { 0 };
    container_parse(input, arena, &entries, &err);
    vec_each (entry, &entries)
        property_report_text(arena, entry->properties);
}

static void archive(Arena *arena, Bytes input)
{
    Parts members = { 0 };
    FileImages entries = { 0 };
    if (bytes_start_with(input, BUNDLE_MAGIC))
        offload_entries(input, arena, &entries, &err);
    else
        archive_members(input, arena, &members, &err);
}

static void summary(Arena *arena, Bytes input)
{
    Summary decoded;
    if (summary_decode(input, arena, &decoded) && summary_encode(&decoded, arena).size > input.size)
        abort();
    summary_from_symbol_list(arena, arena_copy(arena, input.data, input.size), &decoded);
    Record record;
    record_decode(input, &(Digest){ .algorithm = DIGEST_XXH3 }, arena, &record);
}

static void config(Arena *arena, Bytes input)
{
    Settings settings;
    Strings warnings = { 0 };
    config_parse(&settings, input, "config", arena, &warnings, &err);
}

static void remote_entry(Arena *arena, Bytes input)
{
    RemoteEntry entry;
    remote_entry_decode(input, &(Digest){ .algorithm = DIGEST_SHA256 }, arena, &entry);
}

static void job_archive(Arena *arena, Bytes input)
{
    Session *session = session_create(&(Services){ .policy = policy_private() }, NULL);
    AUTO_CLOSE int fd = fd_from_bytes(input);
    JobArchive read;
    job_archive_read(session, fd, &read, &err);
    session_destroy(session);
    protobuf_unpack(arena, &job_header__descriptor, input);
}

static void device_code(Arena *arena, Bytes input)
{
    spirv_kernels(arena, spirv_renumber_names(arena, input));
    Bytes replaced, bare;
    if (ocloc_elf_replace_ir(arena, input, spirv_tiny_module(), &replaced))
        ocloc_elf_remove_ir(arena, input, replaced, spirv_tiny_module(), &bare);
}

static void program(Arena *arena, Bytes input)
{
    FileImages images = { 0 };
    Bytes aligned = { arena_copy(arena, input.data, input.size), input.size };
    wrapped_images_read(aligned, arena, &images, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
#define TARGET(name)                                                                               \
    {                                                                                              \
        "fuzz-" #name, name                                                                        \
    }
    static const struct {
        const char *program;
        void (*parse)(Arena *arena, Bytes input);
    } targets[] = { TARGET(protocol),    TARGET(program),     TARGET(response_file),
                    TARGET(job_list),    TARGET(container),   TARGET(archive),
                    TARGET(summary),     TARGET(config),      TARGET(remote_entry),
                    TARGET(job_archive), TARGET(device_code), TARGET(bitcode_head) };
    elf_version(EV_CURRENT);
    LOCAL_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (text_equal(targets[i].program, program_invocation_short_name)) {
            targets[i].parse(arena, (Bytes){ (const char *)data, size });
            return 0;
        }
    abort();
}
