/* The client opens every file, and each question to it is a round trip. So all the paths that
 * any input might have are identified in one batch, and then each input takes the first that
 * exists. */
#include "daemon/standalone/inputs.h"

#include "base/files.h"
#include "daemon/action/queue.h"
#include "daemon/program/objects.h"
#include "daemon/program/summarise.h"
#include "daemon/program/unpack.h"
#include "daemon/request/client_files.h"
#include "daemon/standalone/target.h"

#include <errno.h>

/* The inputs are unpacked, one variant of each member is chosen, and those are summarised. If no
 * option has named the target, the first module with a triple does. A module for another target
 * is an error, unless it is an archive's member, which is then passed over. */

static bool is_device_code(const DeviceCode *code)
{
    return !text_starts_with(code->bundle, "host-") && !text_starts_with(code->bundle, "openmp-");
}

static bool take_device_codes(Link *link, Input *input, Error *err)
{
    if (!input->unpacking) {
        DeviceCode whole = {
            .member = "", .bundle = "", .triple = "", .arch = "", .code = input->file->blob
        };
        vec_push(link->arena, &input->codes, whole);
        return true;
    }
    FileContents contents = unpack_result(link->session, input->unpacking);
    /* Even a member that nothing seems to need: we cannot tell what it defines. */
    if (contents.unread.count) {
        const UnreadCode *unread = &contents.unread.items[0];
        return fail(err, ERR_INPUT, "cannot link %s: %s",
                    member_label(link->arena, input->name, unread->member), unread->reason);
    }
    if (contents.uses_kernel_bundles)
        link->device.why_whole = text_format(link->arena, "%s may use kernel bundles", input->name);
    vec_each (code, &contents.codes)
        if (is_device_code(code))
            vec_push(link->arena, &input->codes, *code);
    return true;
}

static bool unpack_inputs(Link *link, Error *err)
{
    Actions actions = { 0 };
    vec_each (input, &link->inputs)
        if (input->needs_unpacking) {
            input->unpacking = unpack_action(link->session, input->file);
            vec_push(link->arena, &actions, input->unpacking);
        }
    if (!actions_perform(link->session, &actions, err))
        return false;
    vec_each (input, &link->inputs)
        if (!take_device_codes(link, input, err))
            return false;
    return true;
}

/* The one to link of a member's variants: of the target's family, and by choice its very triple. */
static const DeviceCode *best_variant(const Link *link, const DeviceCode *first,
                                      const DeviceCode *end)
{
    const DeviceCode *best = NULL;
    for (const DeviceCode *code = first; code < end; code++) {
        const Target *target = target_for_triple(code->triple);
        if (text_equal(code->triple, link->options.triple))
            return code;
        if (!best && target && (!link->target || target == link->target))
            best = code;
    }
    return best ? best : first;
}

static bool names_arch(const DeviceCode *code)
{
    return *code->arch && !text_equal(code->arch, "generic");
}

static bool choose_arch(Link *link, const char *name, const DeviceCodes *codes, const char **arch,
                        Error *err)
{
    Strings named = { 0 };
    vec_each (code, codes)
        if (names_arch(code))
            strings_add_once(link->arena, &named, code->arch);
    if (named.count <= 1) {
        *arch = named.count ? named.items[0] : "";
        return true;
    }
    *arch = link->device.archs.items[0].name;
    if (link->device.archs.count == 1 && strings_contain(&named, *arch))
        return true;
    return fail(err, ERR_INPUT,
                "%s has code for several architectures (%s)\n  link for one of them, with -arch",
                name, strings_join(link->arena, &named, ", "));
}

/* `first` to `end` are the variants of one member. */
static bool add_member(Link *link, const Input *input, const DeviceCode *first,
                       const DeviceCode *end, Modules *modules, Error *err)
{
    const char *triple = best_variant(link, first, end)->triple;
    DeviceCodes codes = { 0 };
    for (const DeviceCode *code = first; code < end; code++)
        if (text_equal(code->triple, triple))
            vec_push(link->arena, &codes, *code);
    const char *name = member_label(link->arena, input->name, first->member), *arch = "";
    /* Code for another target is passed over or refused later, so it needs no choice. */
    const Target *target = target_for_triple(triple);
    bool is_foreign =
        !target || (link->target ? target != link->target : target->arch_prefix != NULL);
    if (!is_foreign && !choose_arch(link, name, &codes, &arch, err))
        return false;
    bool cuts_files = link->options.split == SPLIT_KERNEL || link->options.split == SPLIT_PIECES;
    vec_each (code, &codes) {
        if (!is_foreign && names_arch(code) && !text_equal(code->arch, arch))
            continue;
        Module *module = arena_new(link->arena, Module);
        *module = (Module){
            .name = name,
            .blob = code->code,
            .use = input->use,
            .is_archived = input->is_archived,
            .wants_symbol_hashes = cuts_files && input->use != USE_LIBRARY,
        };
        vec_push(link->arena, modules, module);
    }
    return true;
}

static bool add_modules(Link *link, const Input *input, Modules *modules, Error *err)
{
    const DeviceCode *first = input->codes.items, *end, *last = first + input->codes.count;
    for (; first < last; first = end) {
        end = first + 1;
        while (end < last && end->member_number == first->member_number)
            end++;
        if (!add_member(link, input, first, end, modules, err))
            return false;
    }
    return true;
}

/* Inputs decide before archive members do. */
static const Module *first_with_triple(const Modules *modules)
{
    const Module *first = NULL;
    vec_each (module, modules) {
        const char *triple = (*module)->summary.triple;
        if (*triple && (*module)->use == USE_WHOLE && !(*module)->is_archived)
            return *module;
        if (!first && target_for_triple(triple))
            first = *module;
    }
    return first;
}

static bool choose_target(Link *link, const Modules *modules, const char **origin, Error *err)
{
    link->triple = link->options.triple;
    *origin = "-triple";
    if (link->target)
        return true;
    const Module *first = first_with_triple(modules);
    if (!first)
        return fail(err, ERR_INPUT, "%s: no input has a target triple; give one with -triple=",
                    modules->items[0]->name);
    link->triple = first->summary.triple;
    *origin = first->name;
    link->target = target_for_triple(link->triple);
    if (!link->target)
        return fail(err, ERR_INPUT, "%s is for %s, which is not a device that syclink links for",
                    first->name, link->triple);
    if (link->target->arch_prefix)
        return fail(err, ERR_INPUT, "%s is for %s, which needs -arch=%s...", first->name,
                    link->triple, link->target->arch_prefix);
    return true;
}

bool link_load_modules(Link *link, Error *err)
{
    Modules modules = { 0 };
    if (!unpack_inputs(link, err))
        return false;
    vec_each (input, &link->inputs)
        if (input->codes.count && !add_modules(link, input, &modules, err))
            return false;
    if (!modules.count)
        return fail(err, ERR_INPUT, "%s: no input holds device code; was it compiled with -fsycl?",
                    link->files_read.items[0]);
    const char *origin;
    if (!program_summarise(link->session, link->device.image_options.engine, &modules, err)
        || !choose_target(link, &modules, &origin, err))
        return false;
    vec_each (module, &modules) {
        const char *triple = (*module)->summary.triple;
        if (!*triple || target_for_triple(triple) == link->target)
            vec_push(link->arena, &link->device.program.modules, *module);
        else if (!(*module)->is_archived)
            return fail(err, ERR_INPUT, "mixed targets: %s is for %s, but %s is for %s",
                        (*module)->name, triple, origin, link->triple);
    }
    return true;
}

static Strings file_names_for(Arena *arena, const InputSpec *spec)
{
    if (spec->kind != INPUT_LIBRARY)
        return strings_of(arena, spec->name);
    if (*spec->name == ':')
        return strings_of(arena, spec->name + 1);
    return strings_of(arena, text_format(arena, "lib%s.a", spec->name),
                      text_format(arena, "lib%s.bc", spec->name));
}

static Strings candidates_for(const Link *link, const InputSpec *spec)
{
    Arena *arena = link->arena;
    Strings names = file_names_for(arena, spec), paths = { 0 };
    if (spec->kind != INPUT_FILE) {
        vec_each (directory, &link->options.library_paths)
            vec_each (name, &names)
                vec_push(arena, &paths, path_join(arena, *directory, *name));
    }
    if (spec->kind != INPUT_LIBRARY || *names.items[0] == '/')
        vec_push(arena, &paths, names.items[0]);
    return paths;
}

static bool is_absent(const ClientFile *file)
{
    return file->error == ENOENT || file->error == ENOTDIR || file->error == EISDIR;
}

static bool pick(const Link *link, const InputSpec *spec, const ClientFile *candidates,
                 size_t count, const ClientFile **found, Error *err)
{
    Strings tried = { 0 };
    for (const ClientFile *file = candidates; file < candidates + count; file++) {
        if (spec->kind == INPUT_FILE || !is_absent(file)) {
            *found = file;
            return client_file_check(file, err);
        }
        vec_push(link->arena, &tried, file->path);
    }
    return fail(err, ERR_INPUT, "cannot find the library %s%s\n  %s%s\n  add its directory with -L",
                spec->kind == INPUT_LIBRARY ? "-l" : "", spec->name,
                count ? "tried " : "no directory to search",
                strings_join(link->arena, &tried, ", "));
}

static bool is_archive(const ClientFile *file)
{
    return client_file_starts_with(file, ARCHIVE_MAGIC)
        || client_file_starts_with(file, THIN_ARCHIVE_MAGIC);
}

static ModuleUse use_of(const InputSpec *spec, const ClientFile *file)
{
    if (spec->kind == INPUT_DEVICE_LIBRARY)
        return USE_LIBRARY;
    return is_archive(file) && !spec->whole_archive ? USE_MEMBER : USE_WHOLE;
}

static bool add_input(Link *link, const InputSpec *spec, const ClientFile *file, Error *err)
{
    vec_push(link->arena, &link->files_read, file->path);
    if (!file->blob->id.size)
        return fail(err, ERR_INPUT, "%s: the file is empty", file->path);
    if (!client_file_starts_with(file, THIN_ARCHIVE_MAGIC)) {
        Input input = { file, file->path, use_of(spec, file), unpack_applies(file),
                        .is_archived = is_archive(file) };
        vec_push(link->arena, &link->inputs, input);
        return true;
    }
    ClientFile *members;
    size_t count;
    if (!unpack_thin_archive(link->session, file, &members, &count, err))
        return false;
    for (const ClientFile *member = members; member < members + count; member++) {
        vec_push(link->arena, &link->files_read, member->path);
        const char *name = member_label(link->arena, file->path, member->path);
        /* A member may be anything, even no code at all, and unpacking tells which. */
        bool needs_unpacking = unpack_applies(member) || !text_ends_with(member->path, ".ll");
        Input input = { member, name, use_of(spec, file), needs_unpacking, .is_archived = true };
        vec_push(link->arena, &link->inputs, input);
    }
    return true;
}

static bool add_default_libraries(Link *link, Error *err)
{
    if (!link->target || !link->target->default_libraries)
        return true;
    Strings paths = link->target->default_libraries(link->arena, link->device.archs.items);
    ClientFile *files;
    if (!client_files_identify(link->session, &paths, &files, err))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (files[i].blob
            && !add_input(link, &(InputSpec){ .kind = INPUT_DEVICE_LIBRARY }, &files[i], err))
            return false;
    return true;
}

bool link_find_inputs(Link *link, Error *err)
{
    Strings paths = { 0 };
    VEC(size_t) counts = { 0 };
    bool has_input = false;
    vec_each (spec, &link->options.inputs) {
        Strings candidates = candidates_for(link, spec);
        strings_append(link->arena, &paths, &candidates);
        vec_push(link->arena, &counts, candidates.count);
        has_input |= spec->kind != INPUT_DEVICE_LIBRARY;
    }
    if (!has_input)
        return fail(err, ERR_INPUT, "no input files; see syclink link --help");
    ClientFile *candidates;
    if (!client_files_identify(link->session, &paths, &candidates, err))
        return false;
    for (size_t i = 0; i < counts.count; i++) {
        const InputSpec *spec = &link->options.inputs.items[i];
        const ClientFile *file;
        if (!pick(link, spec, candidates, counts.items[i], &file, err)
            || !add_input(link, spec, file, err))
            return false;
        candidates += counts.items[i];
    }
    return add_default_libraries(link, err);
}
