/* With an image for each kernel, a key that held its whole file would rebuild them all after an
 * edit of one. A module's outline is a digest of each function's body, and one of everything else,
 * taken from its text. An image never reads the bodies that it does not take. */
#include "daemon/program/outline.h"

/* The position after the first `mark` from `at` on, or the end. Names and strings in IR text have
 * their line breaks escaped. */
static size_t find_after(Bytes text, size_t at, const char *mark)
{
    const char *found = memmem(text.data + at, text.size - at, mark, strlen(mark));
    return found ? (size_t)(found - text.data) + strlen(mark) : text.size;
}

/* The bodies come in the summary's order, and the rest last. */
void outline_put(Buffer *out, DigestAlgorithm algorithm, Bytes text)
{
    LOCAL_ARENA(arena);
    Buffer rest = { .arena = arena };
    for (size_t at = 0; at < text.size;) {
        size_t body = find_after(text, find_after(text, at, "\ndefine "), "\n");
        size_t end = find_after(text, body, "\n}");
        buffer_add(&rest, text.data + at, body - at);
        Digest digest = digest_of(algorithm, (Bytes){ text.data + body, end - body });
        put_digest(out, &digest);
        at = end;
    }
    Digest digest = digest_of(algorithm, buffer_bytes(&rest));
    put_digest(out, &digest);
}

void outline_add_to_key(const Module *module, const ModuleChoices *chosen, Key *key)
{
    size_t rest = module->outline.count - 1;
    key_digest(key, "outline", &module->outline.items[rest]);
    vec_each (choice, &chosen->choices)
        if (choice->symbol < rest)
            key_digest(key, "body", &module->outline.items[choice->symbol]);
}
