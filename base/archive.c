#include "base/archive.h"

#include "base/magic.h"

bool archive_member_size(const struct ar_hdr *header, size_t *size)
{
    char digits[sizeof header->ar_size + 1] = "";
    memcpy(digits, header->ar_size, sizeof header->ar_size);
    *size = strtoull(digits, NULL, 10);
    return memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) == 0;
}

/* "/", "//" or "/SYM64/". A slash and a number stand for a long name, which may be a full path. */
static bool is_gnu_table(const char *field)
{
    return field[0] == '/' && (field[1] < '0' || field[1] > '9');
}

/* The name field of a header holds "NAME/", "/OFFSET" into GNU's table of long names, BSD's
 * "#1/SIZE" for a name in front of the content, or BSD's bare NAME. */
static bool find_name(Arena *arena, const char *field, Bytes long_names, Part *member)
{
    Bytes name = { field, strcspn(field, strchr(field, '/') ? "/" : " ") };
    if (*field == '/') {
        size_t offset = strtoull(field + 1, NULL, 10);
        if (offset >= long_names.size)
            return false;
        name = (Bytes){ long_names.data + offset, long_names.size - offset };
        /* Microsoft's format ends a name with a NUL instead. */
        const char *end = memmem(name.data, name.size, "/\n", 2);
        name.size = end ? (size_t)(end - name.data) : strnlen(name.data, name.size);
    } else if (text_starts_with(field, "#1/")) {
        Bytes whole = member->content;
        if (!bytes_slice(whole, 0, strtoull(field + strlen("#1/"), NULL, 10), &name))
            return false;
        member->content = (Bytes){ whole.data + name.size, whole.size - name.size };
    }
    member->name = arena_copy(arena, name.data, name.size);
    return true;
}

static bool fail_damaged(bool is_thin, Error *err)
{
    return fail(err, ERR_INPUT, "the %sarchive is damaged or cut short", is_thin ? "thin " : "");
}

bool archive_members(Bytes archive, Arena *arena, Parts *members, Error *err)
{
    bool is_thin = bytes_start_with(archive, THIN_ARCHIVE_MAGIC);
    Bytes long_names = { 0 }, raw;
    size_t at = SARMAG, size;
    while (bytes_slice(archive, at, sizeof(struct ar_hdr), &raw)) {
        const struct ar_hdr *header = (const struct ar_hdr *)raw.data;
        const char *field = arena_copy(arena, header->ar_name, sizeof header->ar_name);
        if (!archive_member_size(header, &size))
            break;
        if (is_thin && !is_gnu_table(field))
            size = 0;
        Part member;
        if (!bytes_slice(archive, at + raw.size, size, &member.content))
            break;
        at += raw.size + size + size % 2;
        if (text_starts_with(field, "//"))
            long_names = member.content;
        if (is_gnu_table(field))
            continue;
        if (is_thin && *field == '/' && strchr(field, ':'))
            return fail(err, ERR_INPUT, "the thin archive holds another archive; flatten it");
        if (!find_name(arena, field, long_names, &member))
            return fail_damaged(is_thin, err);
        if (!text_starts_with(member.name, "__.SYMDEF"))
            vec_push(arena, members, member);
    }
    return at >= archive.size || fail_damaged(is_thin, err);
}
