/* A script gets all variables at once, so every one counts for it. That would spoil each hit in CI,
 * where some differ from job to job. Those are left out only for a plain wrapper: a shell script
 * that spells out the names it uses, and runs only programs that are known to ask by getenv. For
 * such a script, the incidental variables that its text mentions count. For any other wrapper, all
 * do. */
#include "daemon/tools/wrappers.h"

#include "base/files.h"
#include "daemon/request/harmless.h"

#include <regex.h>

bool wrappers_are_present(const Observation *seen, const bool *is_vendors)
{
    for (size_t i = 0; i < seen->programs.count; i++)
        if (!is_vendors[i] || seen->programs.items[i].is_script)
            return true;
    return seen->missed_variables;
}

/* The driver asks it for its version. It may be called x86_64-linux-gnu-gcc-12. */
static bool is_gcc(const char *name)
{
    return text_ends_with(name, "gcc") || strstr(name, "gcc-");
}

static bool is_plain_program(const ObservedProgram *program)
{
    static const char *const shells[] = { "sh", "dash", "bash", "env", NULL };
    /* clang-format off */
    static const char *const helpers[] = {
        "basename", "cat", "ccache", "chmod", "cmp", "cp", "cut", "dirname", "expr", "grep", "head", "ln", "ls",
        "mkdir", "mktemp", "mv", "readlink", "realpath", "rm", "rmdir", "sed", "sleep", "sort", "syclink", "tail",
        "tee", "touch", "tr", "wc", NULL };
    /* clang-format on */
    const char *name = path_base(program->executable);
    if (program->is_script)
        return text_matches_any(name, shells);
    return text_matches_any(name, helpers) || is_gcc(name);
}

/* The shell's ways to use a variable without naming it, and its clocks and random numbers. */
static bool is_plain_script(const char *script)
{
    static const char others[] =
        "\\$\\{!|\\\\\\$|(self|\\$\\$)/environ|(\\.|source) +(<\\(|/dev/)|%\\(|local +-n"
        "|\\<(eval|env|compgen|declare|typeset|S?RANDOM|SECONDS|EPOCH[A-Z]*)\\>"
        "|\\<(set|export|readonly)[ \t]*([|)>`;]|-p\\>|$)";
    if (text_starts_with(script, "#!"))
        script += strcspn(script, "\n");
    regex_t pattern;
    if (regcomp(&pattern, others, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) != 0)
        return false;
    bool is_plain = regexec(&pattern, script, 0, NULL, 0) == REG_NOMATCH;
    regfree(&pattern);
    return is_plain;
}

static void add_mentioned_variables(Session *session, const char *text, Reads *reads)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    while (*(text += strcspn(text, letters))) {
        const char *word = arena_copy(session->arena, text, strspn(text, letters));
        text += strlen(word);
        /* A script that uses its folder's path gives another result in another folder. */
        if (text_equal(word, "PWD") || text_equal(word, "pwd"))
            vec_push(session->arena, reads, (Read){ READ_VARIABLE, "", "PWD" });
        if (!variable_is_incidental(word) || variable_is_ignored(&session->settings, word))
            continue;
        /* A name that stops at an underscore is completed as the script runs. */
        ReadKind kind = text_ends_with(word, "_") ? READ_VARIABLE_FAMILY : READ_VARIABLE;
        vec_push(session->arena, reads, (Read){ kind, "", word });
    }
}

/* A ~ that stands for a whole folder, and is not part of bash's =~. */
static bool has_home_folder_sign(const char *script)
{
    for (const char *sign = strchr(script, '~'); sign; sign = strchr(sign + 1, '~')) {
        bool is_match_operator = sign > script && sign[-1] == '=' && sign[1] == ' ';
        if (!is_match_operator && strchr("/ \t\r\n;:)\"'", sign[1]))
            return true;
    }
    return false;
}

/* The scripts, and the files that their shells opened. */
static bool read_scripts(Session *session, const Observation *seen, const Sights *inputs,
                         Strings *texts, Error *err)
{
    Sights of_scripts = { 0 };
    vec_each (program, &seen->programs) {
        Sight script = { LOOK_PROGRAM, program->path, 0, { .mode = S_IFREG } };
        if (program->is_script)
            vec_push(session->arena, &of_scripts, script);
    }
    vec_each (sight, inputs)
        if (seen->programs.items[sight->program].is_script)
            vec_push(session->arena, &of_scripts, *sight);
    return view_read_texts(session, &of_scripts, texts, err);
}

bool wrappers_add_variables(Session *session, const Observation *seen, const bool *is_vendors,
                            const Sights *inputs, Reads *reads, bool *are_plain, Error *err)
{
    Arena *arena = session->arena;
    Strings texts = { 0 };
    if (!read_scripts(session, seen, inputs, &texts, err))
        return false;
    *are_plain = !seen->missed_variables;
    for (size_t i = 0; i < seen->programs.count; i++)
        if (!is_vendors[i] && !is_plain_program(&seen->programs.items[i]))
            *are_plain = false;
    vec_each (text, &texts) {
        if (!is_plain_script(*text))
            *are_plain = false;
        add_mentioned_variables(session, *text, reads);
        /* A shell finds ~ without naming HOME. */
        if (has_home_folder_sign(*text) && !variable_is_ignored(&session->settings, "HOME"))
            vec_push(arena, reads, (Read){ READ_VARIABLE, "", "HOME" });
    }
    vec_push(arena, reads, (Read){ READ_ENVIRONMENT, "", "" });
    if (!*are_plain)
        vec_push(arena, reads, (Read){ READ_VARIABLE_FAMILY, "", "" });
    return true;
}
