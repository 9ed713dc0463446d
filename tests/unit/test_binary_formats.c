#include "base/archive.h"
#include "base/response_file.h"
#include "cache/key.h"
#include "cache/record.h"
#include "daemon/program/container.h"
#include "proto/messages.h"
#include "tests/unit/unit.h"

#include <sys/socket.h>
#include <unistd.h>

static void digests_match_published_values(void **state)
{
    (void)state;
    Digest sha = digest_of(DIGEST_SHA256, bytes_of("abc")),
           xxh = digest_of(DIGEST_XXH3, bytes_of("")), parsed;
    assert_string_equal(digest_hex(&sha).text,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_string_equal(digest_hex(&xxh).text, "99aa06d3014798d86001c324468d497f");
    assert_true(digest_from_hex(digest_hex(&sha).text, &parsed) && digest_equal(&parsed, &sha));
    assert_false(digest_from_hex("99aa", &parsed));
}

static Digest key_of(const char *first, const char *second)
{
    LOCAL_ARENA(arena);
    Key key = key_start(arena, DIGEST_XXH3, "test");
    key_text(&key, "", first);
    key_text(&key, "", second);
    return key_finish(&key);
}

static void key_fields_do_not_run_together(void **state)
{
    (void)state;
    Digest a = key_of("ab", "c"), b = key_of("a", "bc"), again = key_of("ab", "c");
    assert_false(digest_equal(&a, &b));
    assert_true(digest_equal(&a, &again));
}

static void records_refuse_any_damage(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Digest key = key_of("a", ""), other = key_of("b", "");
    Record record = { .metadata = bytes_of("facts"), .cost_us = 7 }, decoded;
    vec_push(arena, &record.outputs, (BlobId){ other, 3 });
    Bytes encoded = record_encode(&record, &key, arena);
    assert_true(record_decode(encoded, &key, arena, &decoded));
    assert_string_equal(decoded.metadata.data, "facts");
    assert_false(record_decode(encoded, &other, arena, &decoded));
    for (size_t at = 0; at < encoded.size; at++) {
        char *damaged = arena_copy(arena, encoded.data, encoded.size);
        damaged[at] ^= 4;
        assert_false(record_decode((Bytes){ damaged, encoded.size }, &key, arena, &decoded));
        assert_false(record_decode((Bytes){ encoded.data, at }, &key, arena, &decoded));
    }
}

static void containers_round_trip_and_refuse_truncation(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    for (uint32_t version = 1; version <= 2; version++) {
        FileImage entry = { .version = version,
                            .triple = "spirv64",
                            .arch = "pvc",
                            .properties = "",
                            .kernels = strings_of(arena, "one", "two"),
                            .code = bytes_of("image") };
        Bytes parts[] = { container_head(&entry, 1, arena), entry.code,
                          container_padding(entry.code.size) };
        Buffer file = { .arena = arena };
        for (size_t i = 0; i < 2 * COUNT_OF(parts); i++)
            buffer_add(&file, parts[i % 3].data, parts[i % 3].size);
        FileImages entries = { 0 };
        Error err;
        assert_true(container_parse(buffer_bytes(&file), arena, &entries, &err));
        assert_int_equal(entries.count, 2);
        vec_each (parsed, &entries) {
            assert_joined(arena, &parsed->kernels, "one|two");
            assert_string_equal(parsed->arch, "pvc");
            assert_true(bytes_equal(parsed->code, entry.code));
        }
        for (size_t size = 0; size < file.size / 2; size++)
            assert_false(container_parse((Bytes){ file.data, size }, arena, &entries, &err));
    }
}

static void one_container_of_version_2_holds_several_images(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    const char *names[] = { "first", "the second", "3" };
    FileImage written[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        written[i] = (FileImage){ .version = 2,
                                  .triple = "spirv64",
                                  .arch = "",
                                  .properties = "",
                                  .kernels = strings_of(arena, names[i]),
                                  .code = bytes_of(names[i]) };
    Buffer file = { .arena = arena };
    Bytes head = container_head(written, COUNT_OF(written), arena);
    buffer_add(&file, head.data, head.size);
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        Bytes padding = container_padding(written[i].code.size);
        buffer_add_text(&file, names[i]);
        buffer_add(&file, padding.data, padding.size);
    }
    FileImages entries = { 0 };
    Error err;
    assert_true(container_parse(buffer_bytes(&file), arena, &entries, &err));
    assert_int_equal(entries.count, COUNT_OF(names));
    for (size_t i = 0; i < entries.count; i++) {
        assert_joined(arena, &entries.items[i].kernels, names[i]);
        assert_true(bytes_equal(entries.items[i].code, written[i].code));
    }

    /* An entry that is flagged as having no image is none of the file's images. */
    enum { FLAGS_OF_FIRST_ENTRY = 36 };
    file.data[FLAGS_OF_FIRST_ENTRY] = 1;
    entries.count = 0;
    assert_true(container_parse(buffer_bytes(&file), arena, &entries, &err));
    assert_int_equal(entries.count, COUNT_OF(names) - 1);
    assert_joined(arena, &entries.items[0].kernels, names[1]);
}

static void frames_carry_requests_and_descriptors(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    Strings args = strings_of(arena, "not UTF-8: \xFF", "");
    Request sent = { PROTOBUF_BASE(request), .command = "link", PROTOBUF_LIST(args, args) };
    AUTO_CLOSE int file = fd_from_bytes(bytes_of("content"));
    AUTO_FRAME Frame frame = { 0 };
    Error err;
    Bytes content;
    assert_true(frame_send(
        ends[0], (Message){ MSG_REQUEST, protobuf_pack(arena, &sent.base), &file, 1 }, -1, &err));
    assert_true(frame_receive(ends[1], -1, 1000, &frame, &err));
    const Request *got = message_unpack(&frame, arena, &request__descriptor, &err);
    assert_joined(arena, &protobuf_strings(got, args), "not UTF-8: \xFF|");
    assert_null(got->args[got->n_args]);
    assert_true(frame.fd_count == 1 && fd_read_all(frame.fds[0], arena, 100, &content)
                && bytes_equal(content, bytes_of("content")));
    frame.size--;
    assert_null(message_unpack(&frame, arena, &request__descriptor, &err));
    close(ends[0]);
    close(ends[1]);
}

static void observations_refuse_truncation(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    FileAccess access = { LOOK_PROGRAM, "/bin/sh", 0,
                          path_examine(arena, "/bin/sh", LOOK_PROGRAM) };
    FileAccesses accesses = { .items = &access, .count = 1 };
    ObservedProgram shell = OBSERVED_PROGRAM__INIT, *programs[] = { &shell };
    Observation got, sent = { PROTOBUF_BASE(observation),
                              .n_programs = 1,
                              .programs = programs,
                              .accesses = protobuf_from_bytes(accesses_encode(&accesses, arena)),
                              .untraceable = "forks",
                              .is_whole = true };
    Bytes encoded = protobuf_pack(arena, &sent.base);
    for (size_t size = 0; size < encoded.size; size++)
        assert_false(observation_decode((Bytes){ encoded.data, size }, arena, &got));
    assert_true(observation_decode(encoded, arena, &got));
    Error err;
    assert_true(observation_accesses(&got, arena, &accesses, &err));
    assert_true(path_metadata_agree(&accesses.items[0].metadata, &access.metadata));
    got.n_programs = 0;
    assert_false(observation_accesses(&got, arena, &accesses, &err));
    assert_string_equal(got.untraceable, "forks");
}

static void a_flood_of_empty_items_is_refused(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    enum { SIZE = 8 << 20, TAG_OF_ITEMS = 0x0A };
    char *flood = arena_alloc(arena, 1, SIZE);
    for (size_t at = 0; at < SIZE; at += 2)
        flood[at] = TAG_OF_ITEMS;
    Bytes longest_command = { flood, 2 * COMMAND_MAX_ARGUMENTS };
    assert_non_null(protobuf_unpack(arena, &string_list__descriptor, longest_command));
    assert_null(protobuf_unpack(arena, &string_list__descriptor, (Bytes){ flood, SIZE }));
}

static void add_member(Buffer *archive, const char *name, const char *content)
{
    buffer_printf(archive, "%-48s%-10zu" ARFMAG "%s", name, strlen(content), content);
    buffer_align(archive, 2);
}

static void archives_have_four_kinds_of_names_and_refuse_truncation(void **state)
{
    (void)state;
    LOCAL_ARENA(arena);
    Buffer archive = { .arena = arena }, listed = { .arena = arena };
    buffer_add_text(&archive, ARMAG);
    add_member(&archive, "/", "symbols");
    add_member(&archive, "//", "other.o/\n/full/path.o/\n");
    add_member(&archive, "a b.o/", "1");
    add_member(&archive, "/9", "2");
    add_member(&archive, "#1/6", "long.o3");
    size_t last = archive.size;
    add_member(&archive, "bare.o", "44");
    Parts members = { 0 };
    Error err;
    assert_true(archive_members(buffer_bytes(&archive), arena, &members, &err));
    vec_each (member, &members)
        buffer_printf(&listed, "%s=%.*s;", member->name, (int)member->content.size,
                      member->content.data);
    assert_string_equal(buffer_text(&listed), "a b.o=1;/full/path.o=2;long.o=3;bare.o=44;");
    for (size_t size = last + 1; size < archive.size; size++)
        assert_false(archive_members((Bytes){ archive.data, size }, arena, &members, &err));
    add_member(&archive, "/99", "a name beyond the table");
    assert_false(archive_members(buffer_bytes(&archive), arena, &members, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digests_match_published_values),
        cmocka_unit_test(key_fields_do_not_run_together),
        cmocka_unit_test(records_refuse_any_damage),
        cmocka_unit_test(containers_round_trip_and_refuse_truncation),
        cmocka_unit_test(one_container_of_version_2_holds_several_images),
        cmocka_unit_test(archives_have_four_kinds_of_names_and_refuse_truncation),
        cmocka_unit_test(frames_carry_requests_and_descriptors),
        cmocka_unit_test(observations_refuse_truncation),
        cmocka_unit_test(a_flood_of_empty_items_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
