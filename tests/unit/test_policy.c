/* A private policy and a shared one, which lists the directory `listed` of a temporary tree. */
#include "base/magic.h"
#include "cache/counters.h"
#include "daemon/graph/vendor_tools.h"
#include "daemon/request/policy.h"
#include "daemon/targets/aot_tools.h"
#include "tests/unit/programs.h"

#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const char *root;
    Settings settings;
    Policy private, shared;
} Fixture;

static const char *at(const Fixture *fixture, const char *name)
{
    return path_join(fixture->arena, fixture->root, name);
}

static const char *add_file(const Fixture *fixture, const char *name, const char *content)
{
    const char *path = at(fixture, name);
    assert_true(directory_create_all(path_directory(fixture->arena, path), 0700));
    assert_true(file_write(path, (Bytes){ content, strlen(content) }));
    return path;
}

static void add_link(const Fixture *fixture, const char *name, const char *target)
{
    assert_int_equal(symlink(target, at(fixture, name)), 0);
}

static void set(Settings *settings, SettingId id, const char *text)
{
    Error err;
    assert_true(settings_set(settings, id, text, "test", &err));
}

static int set_up(void **state)
{
    Arena *arena = arena_create();
    Fixture *fixture = arena_new(arena, Fixture);
    fixture->arena = arena;
    const char *parent = getenv("TMPDIR");
    char *root = (char *)path_join(arena, parent ? parent : "/tmp", "syclink-policy-XXXXXX");
    assert_non_null(mkdtemp(root));
    fixture->root = path_real(arena, root);
    add_file(fixture, "listed/bin/tool", "");
    add_file(fixture, "listed-not/tool", "");
    add_file(fixture, "home/tool", "");
    add_link(fixture, "listed/bin/alias", "tool");
    add_link(fixture, "listed/bin/outward", "../../home/tool");
    add_link(fixture, "listed/home", "../home");
    add_link(fixture, "home/inward", "../listed/bin/tool");
    add_link(fixture, "home/bin", "../listed/bin");
    settings_set_defaults(&fixture->settings);
    set(&fixture->settings, SETTING_GROUP, "54321");
    set(&fixture->settings, SETTING_TOOLCHAINS,
        text_format(arena, "%s:%s", at(fixture, "missing"), at(fixture, "listed")));
    fixture->private = policy_private();
    Error err;
    assert_true(policy_shared(&fixture->settings, &fixture->shared, &err));
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    tree_remove(fixture->root);
    arena_destroy(fixture->arena);
    return 0;
}

static void only_a_private_daemon_trusts_its_clients(void **state)
{
    const Fixture *fixture = *state;
    const Policy *private = &fixture->private, *shared = &fixture->shared;
    assert_true(private->trusts_client && private->lends_users_surroundings && private->makes_way);
    assert_false(private->admits_group);
    assert_false(shared->trusts_client || shared->lends_users_surroundings || shared->makes_way);
    assert_true(shared->admits_group);
    assert_int_equal(shared->group, 54321);
    assert_int_equal(shared->algorithm, DIGEST_SHA256);
}

static void a_group_is_a_known_name_or_a_number(void **state)
{
    Settings settings = ((const Fixture *)*state)->settings;
    Policy policy;
    Error err;
    set(&settings, SETTING_GROUP, "root");
    assert_true(policy_shared(&settings, &policy, &err));
    assert_int_equal(policy.group, 0);
    set(&settings, SETTING_GROUP, "12-no-such-group");
    assert_false(policy_shared(&settings, &policy, &err));
    assert_int_equal(err.kind, ERR_INPUT);
}

static void its_own_user_is_admitted_and_administers_beside_root(void **state)
{
    const Fixture *fixture = *state;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    AUTO_CLOSE int daemon_end = ends[0];
    uid_t user = geteuid() + 1;
    assert_true(policy_admits(&fixture->private, daemon_end, &user));
    assert_true(policy_admits(&fixture->shared, daemon_end, &user));
    assert_int_equal(user, geteuid());
    fd_close(&ends[1]);
    assert_false(policy_admits(&fixture->shared, -1, &user));
    Error err;
    assert_true(policy_require_administrator(geteuid(), &err));
    assert_true(policy_require_administrator(0, &err));
    assert_false(policy_require_administrator(geteuid() + 1, &err));
}

/* A new setting of a request fails here until it is either the daemon's or on this list. */
static void a_shared_daemon_takes_only_harmless_settings_from_a_user(void **state)
{
    const Fixture *fixture = *state;
    Settings users;
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        users.of[id] = (Setting){ .text = "1", .number = 1, .origin = "user" };
    policy_overrule_settings(&fixture->private, &fixture->settings, &users);
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        assert_string_equal(users.of[id].origin, "user");
    policy_overrule_settings(&fixture->shared, &fixture->settings, &users);
    Strings kept = { 0 };
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        if (setting_rows[id].scope != SCOPE_CLIENT && text_equal(users.of[id].origin, "user"))
            vec_push(fixture->arena, &kept, setting_rows[id].key);
    assert_joined(
        fixture->arena, &kept,
        "require|mode|piece_size|compiles|max_load|tool_timeout|recheck|remote_read_only");
}

static void the_remote_is_read_only_if_either_side_says_so(void **state)
{
    const Fixture *fixture = *state;
    for (unsigned both = 0; both < 4; both++) {
        Settings own = fixture->settings, users = fixture->settings;
        set(&own, SETTING_REMOTE_READ_ONLY, both & 1 ? "on" : "off");
        set(&users, SETTING_REMOTE_READ_ONLY, both & 2 ? "on" : "off");
        policy_overrule_settings(&fixture->shared, &own, &users);
        assert_int_equal(users.of[SETTING_REMOTE_READ_ONLY].number, both != 0);
    }
}

/* Both are relative to the tree. `expected` is "" for a refusal. */
static void expect_listed(const Fixture *fixture, const char *name, const char *expected)
{
    const char *path = at(fixture, name);
    const char *listed = policy_listed_path(&fixture->shared, path, fixture->arena);
    assert_string_equal(listed ? listed : "", *expected ? at(fixture, expected) : "");
    assert_string_equal(policy_listed_path(&fixture->private, path, fixture->arena), path);
}

static void a_listed_path_keeps_its_name_and_has_its_directory_resolved(void **state)
{
    expect_listed(*state, "listed", "listed");
    expect_listed(*state, "listed/bin/tool", "listed/bin/tool");
    expect_listed(*state, "listed/bin/alias", "listed/bin/alias");
    expect_listed(*state, "home/bin/tool", "listed/bin/tool");
    expect_listed(*state, "home/../listed/bin/tool", "listed/bin/tool");
}

static void a_path_that_lies_or_leads_outside_is_not_listed(void **state)
{
    static const char *const names[] = {
        "home/tool",          "home/inward",      "listed-not/tool",     "listed/bin/missing",
        "listed/bin/outward", "listed/home/tool", "listed/../home/tool", "listed/bin/..",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_listed(*state, names[i], "");
}

static void a_shared_daemon_with_no_toolchains_lists_nothing(void **state)
{
    Fixture fixture = *(const Fixture *)*state;
    Error err;
    set(&fixture.settings, SETTING_TOOLCHAINS, "");
    assert_true(policy_shared(&fixture.settings, &fixture.shared, &err));
    expect_listed(&fixture, "listed/bin/tool", "");
}

static void assert_not_allowed(const Error *err)
{
    assert_int_equal(err->kind, ERR_PASSTHROUGH);
    assert_int_equal(err->passthrough_reason, COUNTER_PASSTHROUGH_NOT_ALLOWED);
}

/* By the shared policy. The private one must allow everything. */
static bool allows(const Fixture *fixture, const ToolKind *tool, const char *arg)
{
    Strings args = strings_of(fixture->arena, "first.bc", arg, "last.bc");
    Error err;
    assert_true(policy_check_arguments(&fixture->private, tool->safe_flags, &args, &err));
    if (policy_check_arguments(&fixture->shared, tool->safe_flags, &args, &err))
        return true;
    assert_not_allowed(&err);
    assert_non_null(strstr(err.message, arg));
    return false;
}

static const ToolKind *vendor_tool(const char *name)
{
    return vendor_tool_named(name)->tool;
}

static void a_tool_gets_its_own_flags_and_no_others(void **state)
{
    assert_true(allows(*state, &ocloc_tool, "-spirv_input"));
    assert_false(allows(*state, &ocloc_tool, "-spirv_input2"));
    assert_false(allows(*state, &ptxas_tool, "-spirv_input"));
    assert_true(allows(*state, &opencl_aot_tool, "-march=avx2"));
    assert_true(allows(*state, vendor_tool("llvm-link"), "--only-needed"));
    assert_true(allows(*state, vendor_tool("sycl-post-link"), "-split=kernel"));
    assert_false(allows(*state, &lld_tool, "-o"));
}

static void each_word_of_an_argument_is_checked(void **state)
{
    assert_true(allows(*state, &ocloc_tool, "-g  -cl-opt-disable -O2"));
    assert_false(allows(*state, &ocloc_tool, "-O2 -I."));
    assert_false(allows(*state, &ocloc_tool, "-O2\t-I."));
}

static void a_file_can_only_be_named_in_the_directory_of_the_job(void **state)
{
    const ToolKind *tool = vendor_tool("clang-offload-bundler");
    assert_true(allows(*state, tool, "-input=in0.o"));
    assert_true(allows(*state, tool, "@in0.txt"));
    assert_false(allows(*state, tool, "-input=folder/in0.o"));
    assert_false(allows(*state, tool, ".."));
    assert_false(allows(*state, tool, "@options.txt"));
    assert_false(allows(*state, tool, "@in/options.txt"));
}

static void device_libraries_come_from_a_listed_directory_by_its_real_path(void **state)
{
    const Fixture *fixture = *state;
    const ToolKind *tool = vendor_tool("sycl-post-link");
    const char *prefix = text_format(fixture->arena, "--device-lib-dir=%s", fixture->root);
    assert_true(allows(fixture, tool, path_join(fixture->arena, prefix, "listed/bin")));
    assert_false(allows(fixture, tool, path_join(fixture->arena, prefix, "home")));
    assert_false(allows(fixture, tool, path_join(fixture->arena, prefix, "home/../listed/bin")));
}

typedef VEC(const ToolKind *) Tools;

static Tools every_tool(Arena *arena)
{
    Tools tools = { 0 };
    for (const VendorTool *row = vendor_tools; row->tool; row++)
        vec_push(arena, &tools, row->tool);
    for (const ToolKind *const *kind = aot_tools; *kind; kind++)
        vec_push(arena, &tools, *kind);
    return tools;
}

static void no_tool_has_a_safe_flag_that_loads_code_or_finds_files(void **state)
{
    static const char *const flags[] = {
        "-load=a.so", "--load-pass-plugin=a.so", "-fplugin=a.so", "-fpass-plugin=a.so", "-Xclang",
        "-mllvm",     "--config=a.cfg",          "-include",      "--options-file",     "-I.",
        "-B.",
    };
    const Fixture *fixture = *state;
    Tools tools = every_tool(fixture->arena);
    vec_each (tool, &tools)
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            if (allows(fixture, *tool, flags[i]))
                fail_msg("%s may be given %s", (*tool)->name, flags[i]);
}

static bool allows_input(const Fixture *fixture, const ToolKind *tool, const char *content)
{
    const char *path = add_file(fixture, "input", content);
    Error err;
    assert_true(
        policy_check_input(&fixture->private, tool->name, tool->compiles_source, path, &err));
    if (policy_check_input(&fixture->shared, tool->name, tool->compiles_source, path, &err))
        return true;
    assert_not_allowed(&err);
    return false;
}

static void no_tool_gets_a_thin_archive(void **state)
{
    const Fixture *fixture = *state;
    Tools tools = every_tool(fixture->arena);
    vec_each (tool, &tools)
        assert_false(allows_input(fixture, *tool, THIN_ARCHIVE_MAGIC "a.o"));
    assert_true(allows_input(fixture, vendor_tool("llvm-link"), ARCHIVE_MAGIC "a.o"));
}

static void a_compiler_of_source_gets_nothing_but_spirv(void **state)
{
    const ToolKind *const compilers[] = { &ocloc_tool, &opencl_aot_tool };
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        assert_true(allows_input(*state, compilers[i], SPIRV_MAGIC "rest"));
        assert_false(allows_input(*state, compilers[i], "#include \"a.h\"\n"));
        assert_false(allows_input(*state, compilers[i], ""));
    }
}

static void an_input_that_cannot_be_read_is_not_let_through(void **state)
{
    const Fixture *fixture = *state;
    Error err;
    assert_false(policy_check_input(&fixture->shared, "llc", false, at(fixture, "missing"), &err));
    assert_int_equal(err.kind, ERR_SYSTEM);
}

/* One of the tool's safe flags with any ending filled in, or else a file's name. */
static const char *random_safe_word(Arena *arena, const ToolKind *tool, uint64_t *random)
{
    uint32_t count = 0;
    while (tool->safe_flags && tool->safe_flags[count])
        count++;
    uint32_t choice = draw(random, count + 1);
    if (!tool->safe_flags || choice == count)
        return "out_1.bc";
    return text_replace(arena, tool->safe_flags[choice], "*", "x86_64,a:b+c");
}

static void check_random_argument(const Fixture *fixture, const ToolKind *tool, unsigned seed)
{
    static const char *const pieces[] = { "/", "..", "\\", "\"", "'", "$",    "`",      ";",
                                          "~", "*",  "\t", "\n", "@", "\xC3", " -load " };
    LOCAL_ARENA(arena);
    uint64_t random = seed;
    Strings words = { 0 };
    for (uint32_t left = 1 + draw(&random, 4); left; left--)
        vec_push(arena, &words, random_safe_word(arena, tool, &random));
    const char *arg = strings_join(arena, &words, " ");
    check(seed, allows(fixture, tool, arg));
    int cut = (int)draw(&random, (uint32_t)strlen(arg) + 1);
    const char *piece = pieces[draw(&random, COUNT_OF(pieces))];
    const char *spoilt = text_format(arena, "%.*s%s%s", cut, arg, piece, arg + cut);
    check(seed, !allows(fixture, tool, spoilt));
}

static void random_safe_arguments_pass_until_one_unsafe_piece_is_put_in(void **state)
{
    const Fixture *fixture = *state;
    Tools tools = every_tool(fixture->arena);
    vec_each (tool, &tools)
        for (unsigned seed = 0; seed < 200; seed++)
            check_random_argument(fixture, *tool, seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_private_daemon_trusts_its_clients),
        cmocka_unit_test(a_group_is_a_known_name_or_a_number),
        cmocka_unit_test(its_own_user_is_admitted_and_administers_beside_root),
        cmocka_unit_test(a_shared_daemon_takes_only_harmless_settings_from_a_user),
        cmocka_unit_test(the_remote_is_read_only_if_either_side_says_so),
        cmocka_unit_test(a_listed_path_keeps_its_name_and_has_its_directory_resolved),
        cmocka_unit_test(a_path_that_lies_or_leads_outside_is_not_listed),
        cmocka_unit_test(a_shared_daemon_with_no_toolchains_lists_nothing),
        cmocka_unit_test(a_tool_gets_its_own_flags_and_no_others),
        cmocka_unit_test(each_word_of_an_argument_is_checked),
        cmocka_unit_test(a_file_can_only_be_named_in_the_directory_of_the_job),
        cmocka_unit_test(device_libraries_come_from_a_listed_directory_by_its_real_path),
        cmocka_unit_test(no_tool_has_a_safe_flag_that_loads_code_or_finds_files),
        cmocka_unit_test(no_tool_gets_a_thin_archive),
        cmocka_unit_test(a_compiler_of_source_gets_nothing_but_spirv),
        cmocka_unit_test(an_input_that_cannot_be_read_is_not_let_through),
        cmocka_unit_test(random_safe_arguments_pass_until_one_unsafe_piece_is_put_in),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
