/* For a list, ocloc compiles each device with -exclude_ir, and archives the binaries and one
 * copy of the module. Which devices a family or range stands for, and what their members are
 * called, differs between releases, so both are read from a real compile of the list. */
#include "daemon/targets/ocloc_assembly.h"

#include "base/archive.h"
#include "base/magic.h"
#include "base/process.h"
#include "daemon/targets/ocloc_elf.h"

#include <unistd.h>

enum { ALIGNMENT = 8, HEADER_SIZE = sizeof(struct ar_hdr) };

/* In ocloc's archive, members named pad_N bring the content of each real one to a multiple of 8
 * bytes. This leaves them out. */
static bool ocloc_archive_read(Bytes archive, Arena *arena, Parts *members)
{
    Parts all = { 0 };
    Error ignored;
    if (!bytes_start_with(archive, ARCHIVE_MAGIC)
        || !archive_members(archive, arena, &all, &ignored))
        return false;
    vec_each (member, &all)
        if (!text_starts_with(member->name, "pad_"))
            vec_push(arena, members, *member);
    return true;
}

static void add_member(Buffer *archive, const char *name, Bytes content)
{
    buffer_printf(archive, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG,
                  text_format(archive->arena, "%s/", name), 0, 0, 0, 644, content.size);
    buffer_add(archive, content.data, content.size);
    buffer_align(archive, 2);
}

static Bytes ocloc_archive_write(Arena *arena, const Parts *members)
{
    Buffer archive = { .arena = arena };
    buffer_add_text(&archive, ARCHIVE_MAGIC);
    unsigned pads = 0;
    vec_each (member, members) {
        size_t start = archive.size + HEADER_SIZE;
        if (start % ALIGNMENT) {
            Bytes spaces = { "        ", ALIGNMENT - (start + HEADER_SIZE) % ALIGNMENT };
            add_member(&archive, text_format(arena, "pad_%u", pads++), spaces);
        }
        add_member(&archive, member->name, member->content);
    }
    return buffer_bytes(&archive);
}

#define GENERIC_IR "generic_ir"
#define SUCCESS_ALONE "Build succeeded.\n"
#define SUCCESS_IN_LIST "Build succeeded for : "

static Strings printed_lines(Arena *arena, OclocResult result)
{
    return text_split(arena, transcript_text(arena, result.transcript, STDOUT_FILENO), "\n");
}

static Strings device_names(Arena *arena, OclocResult loud)
{
    Strings lines = printed_lines(arena, loud), names = { 0 };
    vec_each (line, &lines) {
        const char *name = text_after(*line, SUCCESS_IN_LIST);
        if (name && text_ends_with(name, "."))
            vec_push(arena, &names, arena_copy(arena, name, strlen(name) - 1));
    }
    return names;
}

/* ocloc warns of -device_options for a device that the list does not have. */
static const char *leading_warnings(Arena *arena, OclocResult whole)
{
    Strings lines = printed_lines(arena, whole);
    Buffer warnings = { .arena = arena };
    for (size_t i = 0; i < lines.count && strstr(lines.items[i], "-device_options"); i++)
        buffer_printf(&warnings, "%s\n", lines.items[i]);
    return buffer_text(&warnings);
}

static bool records(const Part *member, const char *options)
{
    return bytes_contain(member->content, options);
}

/* Another device's options must not reach this one's key, or adding that device would rebuild all.
 * A device has many names, but a binary records its options, and so shows whose they are. */
static bool is_for_others(Arena *arena, const OclocOption *option, const char *device,
                          const Part *own, const Parts *all)
{
    if (!text_equal(option->name, "-device_options"))
        return false;
    Strings named = text_split(arena, option->values[0], ",");
    if (strings_contain(&named, device) || records(own, option->values[1]))
        return false;
    vec_each (member, all)
        if (records(member, option->values[1]))
            return true;
    return false;
}

static OclocCommand command_for(Arena *arena, const OclocCommand *list, const char *device,
                                const Part *own, const Parts *all)
{
    OclocCommand alone = { 0 };
    vec_each (option, list) {
        if (text_equal(option->name, "-device"))
            vec_push(arena, &alone, (OclocOption){ option->name, { device } });
        else if (!is_for_others(arena, option, device, own, all))
            vec_push(arena, &alone, *option);
    }
    return ocloc_without_ir(arena, &alone);
}

bool assembly_learn(Arena *arena, const OclocCommand *command, OclocResult whole, OclocResult loud,
                    Assembly *assembly)
{
    *assembly = (Assembly){ .warnings = leading_warnings(arena, whole),
                            .is_quiet = ocloc_find(command, "-q") != NULL };
    Parts members = { 0 };
    if (!ocloc_archive_read(whole.binary, arena, &members) || !members.count)
        return false;
    const Part *last = &members.items[members.count - 1];
    if (text_equal(last->name, GENERIC_IR)) {
        assembly->generic_ir = last->content;
        members.count--;
    }
    Strings names = device_names(arena, loud);
    if (!names.count || names.count != members.count)
        return false;
    for (size_t i = 0; i < names.count; i++) {
        const Part *member = &members.items[i];
        OclocCommand alone = command_for(arena, command, names.items[i], member, &members);
        vec_push(arena, &assembly->devices, (ListedDevice){ names.items[i], member->name, alone });
    }
    return true;
}

static bool join_binaries(Arena *arena, const Assembly *assembly, Bytes spirv,
                          const OclocResult *parts, Bytes *archive)
{
    Parts members = { 0 };
    for (size_t i = 0; i < assembly->devices.count; i++)
        vec_push(arena, &members, (Part){ assembly->devices.items[i].member, parts[i].binary });
    if (assembly->generic_ir.size) {
        Part ir = { .name = GENERIC_IR };
        if (!ocloc_elf_replace_ir(arena, assembly->generic_ir, spirv, &ir.content))
            return false;
        vec_push(arena, &members, ir);
    }
    *archive = ocloc_archive_write(arena, &members);
    return true;
}

static bool join_messages(Arena *arena, const Assembly *assembly, const OclocResult *parts,
                          Bytes *transcript)
{
    Buffer errors = { .arena = arena }, output = { .arena = arena }, joined = { .arena = arena };
    buffer_add_text(&output, assembly->warnings);
    for (size_t i = 0; i < assembly->devices.count; i++) {
        buffer_add_text(&errors, transcript_text(arena, parts[i].transcript, STDERR_FILENO));
        const char *text = transcript_text(arena, parts[i].transcript, STDOUT_FILENO);
        if (assembly->is_quiet) {
            buffer_add_text(&output, text);
            continue;
        }
        if (!text_ends_with(text, SUCCESS_ALONE))
            return false;
        buffer_add(&output, text, strlen(text) - strlen(SUCCESS_ALONE));
        buffer_printf(&output, SUCCESS_IN_LIST "%s.\n", assembly->devices.items[i].name);
    }
    /* In a pipe, ocloc's standard output is buffered until it exits. */
    transcript_add(&joined, STDERR_FILENO, buffer_bytes(&errors));
    transcript_add(&joined, STDOUT_FILENO, buffer_bytes(&output));
    *transcript = buffer_bytes(&joined);
    return true;
}

bool assembly_apply(Arena *arena, const Assembly *assembly, Bytes spirv, const OclocResult *parts,
                    OclocResult *whole)
{
    return join_binaries(arena, assembly, spirv, parts, &whole->binary)
        && join_messages(arena, assembly, parts, &whole->transcript);
}
