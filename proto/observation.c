#include "proto/observation.h"

#include "base/locations.h"

static void put_program(Buffer *out, const ObservedProgram *program)
{
    put_text(out, program->path);
    put_text(out, program->executable);
    put_u32(out, program->is_script);
    put_strings(out, &program->args);
    put_strings(out, &program->env);
}

static ObservedProgram get_program(Reader *in, Arena *arena)
{
    ObservedProgram program = { .path = get_text(in) };
    program.executable = get_text(in);
    program.is_script = get_u32(in);
    program.args = get_strings(in, arena);
    program.env = get_strings(in, arena);
    return program;
}

Bytes observation_encode(const Observation *observation, Arena *arena)
{
    Buffer out = { .arena = arena };
    put_u32(&out, (uint32_t)observation->programs.count);
    vec_each (program, &observation->programs)
        put_program(&out, program);
    put_u32(&out, (uint32_t)observation->accesses.count);
    vec_each (access, &observation->accesses) {
        put_u32(&out, access->look);
        put_text(&out, access->path);
        put_u32(&out, access->program);
        put_path_metadata(&out, &access->metadata);
    }
    put_strings(&out, &observation->variables);
    put_u32(&out, observation->missed_variables);
    put_text(&out, observation->untraceable);
    put_text(&out, observation->failed_write);
    put_text(&out, observation->started);
    put_text(&out, observation->denied_path);
    put_u32(&out, observation->denied_write);
    return buffer_bytes(&out);
}

bool observation_decode(Bytes encoded, Arena *arena, Observation *observation)
{
    Reader in = { .rest = encoded };
    *observation = (Observation){ 0 };
    for (size_t count = get_count(&in, ENCODED_TEXT_MIN); count; count--)
        vec_push(arena, &observation->programs, get_program(&in, arena));
    for (size_t count = get_count(&in, ENCODED_TEXT_MIN); count; count--) {
        FileAccess access = { .look = (Look)get_index(&in, LOOK_COUNT) };
        access.path = get_text(&in);
        access.program = get_index(&in, observation->programs.count);
        access.metadata = get_path_metadata(&in);
        vec_push(arena, &observation->accesses, access);
    }
    observation->variables = get_strings(&in, arena);
    observation->missed_variables = get_u32(&in);
    observation->untraceable = get_text(&in);
    observation->failed_write = get_text(&in);
    observation->started = get_text(&in);
    observation->denied_path = get_text(&in);
    observation->denied_write = get_u32(&in);
    return !in.failed && observation->programs.count;
}

Strings observed_command(Arena *arena, const Strings *command, const WriteSandbox *sandbox,
                         ObserveMode mode)
{
    Strings words = strings_of(arena, installed_path(arena, "libexec/syclink/syclink-observe"));
    vec_each (prefix, &sandbox->writable)
        vec_push(arena, &words, text_format(arena, "--writable=%s", *prefix));
    if (sandbox->users_directory)
        vec_push(arena, &words,
                 text_format(arena, "--users-directory=%s", sandbox->users_directory));
    if (sandbox->is_single_program)
        vec_push(arena, &words, "--single-program");
    static const char *const flags[OBSERVE_MODE_COUNT] = { [OBSERVE_OR_SKIP] = "--or-skip",
                                                           [OBSERVE_ONCE_LOADED] = "--once-loaded",
                                                           [OBSERVE_EFFECTS] = "--effects" };
    if (flags[mode])
        vec_push(arena, &words, flags[mode]);
    vec_push(arena, &words, "--");
    strings_append(arena, &words, command);
    return words;
}
