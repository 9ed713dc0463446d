#include "daemon/program/module_ids.h"

#include "base/files.h"
#include "base/map.h"

static ModuleIds scan(Session *session, const Blob *blob, Bytes content)
{
    ModuleIds found;
    if (module_ids_scan(content, session->algorithm, session->arena, &found))
        return found;
    return (ModuleIds){ .rest = blob->id.digest };
}

static ModuleIds recall_or_scan(Session *session, Blob *blob)
{
    if (blob->memory.data)
        return scan(session, blob, blob->memory);
    LOCAL_ARENA(arena);
    Key fields = key_start(arena, session->algorithm, "module ids");
    key_own_code(&fields);
    key_digest(&fields, "module", &blob->id.digest);
    Digest key = key_finish(&fields);
    Record record;
    if (store_get(session->services->store, &key, session->arena, &record)) {
        Reader in = { .rest = record.facts };
        ModuleIds known = { .rest = get_digest(&in) };
        known.ids = get_strings(&in, session->arena);
        return known;
    }
    /* Whoever needs the bytes next meets the same failure, and reports it. */
    AUTO_UNMAP Bytes content = { 0 };
    Error ignored;
    if (!blob_map(session, blob, &content, &ignored))
        return (ModuleIds){ .rest = blob->id.digest };
    ModuleIds found = scan(session, blob, content);
    Buffer facts = { .arena = arena };
    put_digest(&facts, &found.rest);
    put_strings(&facts, &found.ids);
    store_put(session->services->store, &key, &(Record){ .facts = buffer_bytes(&facts) },
              &(Strings){ 0 });
    return found;
}

const ModuleIds *module_ids_of(Session *session, Blob *blob)
{
    if (!blob->module_ids) {
        ModuleIds found = recall_or_scan(session, blob);
        blob->module_ids = arena_copy(session->arena, &found, sizeof found);
    }
    return blob->module_ids;
}

void module_ids_add_order_to_key(const ModuleIdsList *modules, Key *key)
{
    LOCAL_ARENA(arena);
    Strings sorted = { 0 };
    vec_each (module, modules)
        strings_append(arena, &sorted, &(*module)->ids);
    strings_sort(&sorted);
    Map places = { .arena = arena };
    for (size_t i = 0; i < sorted.count; i++) {
        const char **id = &sorted.items[i];
        if (map_get(&places, *id))
            continue;
        map_put(&places, *id, (void *)id);
        /* The tool sorts each id with more text after it, which matters if it begins another. */
        if (i > 0 && text_starts_with(*id, id[-1]))
            key_strings(key, "ids", &sorted);
    }
    vec_each (module, modules)
        vec_each (id, &(*module)->ids)
            key_number(key, "place",
                       (uint64_t)((const char **)map_get(&places, *id) - sorted.items));
}
