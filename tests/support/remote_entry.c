/* remote-entry FILE: decodes an entry that a remote holds as ac/HEX. For each output it prints the
 * name of its object, and the digest of its content. */
#include "base/files.h"
#include "cache/remote/entry.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    LOCAL_ARENA(arena);
    Digest key;
    Bytes encoded;
    RemoteEntry entry;
    if (argc != 2 || !digest_from_hex(path_base(argv[1]), &key)
        || !file_read(argv[1], arena, REMOTE_ENTRY_LIMIT, &encoded)
        || !remote_entry_decode(encoded, &key, arena, &entry))
        return 1;
    for (size_t i = 0; i < entry.objects.count; i++)
        printf("%s %s\n", remote_object_name(&entry.objects.items[i].digest, arena),
               digest_hex(&entry.record.outputs.items[i].digest).text);
    return 0;
}
