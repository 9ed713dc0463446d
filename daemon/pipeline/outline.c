/* With an image for each kernel, a key that held its whole file would rebuild them all after an
 * edit of one. A module's outline is a digest of each function's body, and one of everything else,
 * taken from its text. An image never reads the bodies that it does not take. */
#include "daemon/pipeline/outline.h"

#include "base/files.h"
#include "daemon/program/summarise.h"
#include "daemon/tools/engine_pool.h"

static const ActionKind outline_kind = { "outline", WORK_BOOKKEEPING, COUNTER_NONE, COUNTER_NONE };

/* The position after the first `mark` from `at` on, or the end. Names and strings in IR text have
 * their line breaks escaped. */
static size_t find_after(Bytes text, size_t at, const char *mark)
{
    const char *found = memmem(text.data + at, text.size - at, mark, strlen(mark));
    return found ? (size_t)(found - text.data) + strlen(mark) : text.size;
}

/* The bodies come in the summary's order, and the rest last. */
static Bytes digest_parts(Session *session, Bytes text)
{
    LOCAL_ARENA(arena);
    Buffer digests = { .arena = session->arena }, rest = { .arena = arena };
    for (size_t at = 0; at < text.size;) {
        size_t body = find_after(text, find_after(text, at, "\ndefine "), "\n");
        size_t end = find_after(text, body, "\n}");
        buffer_add(&rest, text.data + at, body - at);
        Digest digest = digest_of(session->algorithm, (Bytes){ text.data + body, end - body });
        put_digest(&digests, &digest);
        at = end;
    }
    Digest digest = digest_of(session->algorithm, buffer_bytes(&rest));
    put_digest(&digests, &digest);
    return buffer_bytes(&digests);
}

static bool run(Session *session, Action *action, Error *err)
{
    const char *path;
    if (!scratch_name(&session->scratch, session->arena, &path, err))
        return false;
    Buffer job = { .arena = session->arena };
    put_text(&job, action->inputs.items[0]->path);
    put_text(&job, path);
    Bytes answer;
    AUTO_UNMAP Bytes text = { 0 };
    if (!engine_run(session, action->context, ENGINE_PRINT, buffer_bytes(&job), &answer, err))
        return fail_reworded(err, "%s: %s", action->label, err->message);
    if (!file_map(path, &text))
        return fail_errno(err, ERR_SYSTEM, "cannot read %s", path);
    action->facts = digest_parts(session, text);
    return true;
}

static bool has_several_kernels(const Module *module)
{
    size_t count = 0;
    vec_each (symbol, &module->summary.symbols)
        count += (symbol->flags & SYMBOL_KERNEL) != 0;
    return count > 1;
}

bool link_outline_modules(Link *link, Error *err)
{
    Actions actions = { 0 };
    Modules outlined = { 0 };
    vec_each (module, &link->program.modules)
        if (link->options.split == SPLIT_KERNEL && (*module)->included
            && !(*module)->summary.has_debug_info && has_several_kernels(*module)) {
            Action *action =
                module_action(link->session, &outline_kind, link->engine, *module, run);
            vec_push(link->arena, &actions, action);
            vec_push(link->arena, &outlined, *module);
        }
    if (!actions_perform(link->session, &actions, err))
        return false;
    for (size_t i = 0; i < outlined.count; i++)
        for (Reader in = { .rest = actions.items[i]->facts }; in.rest.size && !in.failed;)
            vec_push(link->arena, &outlined.items[i]->outline, get_digest(&in));
    return true;
}

void outline_add_to_key(const Module *module, const ModuleChoices *chosen, Key *key)
{
    size_t rest = module->outline.count - 1;
    key_digest(key, "outline", &module->outline.items[rest]);
    vec_each (choice, &chosen->choices)
        if (choice->symbol < rest)
            key_digest(key, "body", &module->outline.items[choice->symbol]);
}
