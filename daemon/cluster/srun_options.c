/* srun reads its options with getopt_long, so letters may be bundled, a name may be cut short, and
 * a value may be the next word. Options that are not listed here are passed on. */
#include "daemon/cluster/srun_options.h"

#include "base/files.h"

#include <inttypes.h>

typedef enum {
    PASSED_ON,
    CHANGES_STREAMS,
    SETS_EXPORTS,
    SETS_MEMORY,
    NAMES_JOB,
    PICKS_NODES
} Effect;

typedef struct {
    char letter;
    const char *name;
    const char *shortest; /* of its abbreviations that no other option shares */
    Effect effect;
} SrunOption;

static const SrunOption known_options[] = {
    { 'l', "--label", "--la", CHANGES_STREAMS },
    { 'u', "--unbuffered", "--un", CHANGES_STREAMS },
    { 0, "--pty", "--pt", CHANGES_STREAMS },
    { 'i', "--input", "--inp", CHANGES_STREAMS },
    { 'o', "--output", "--ou", CHANGES_STREAMS },
    { 'e', "--error", "--er", CHANGES_STREAMS },
    { 0, "--export", "--exp", SETS_EXPORTS },
    { 0, "--mem", "--mem", SETS_MEMORY },
    { 0, "--mem-per-cpu", "--mem-per-c", SETS_MEMORY },
    { 0, "--mem-per-gpu", "--mem-per-g", SETS_MEMORY },
    { 0, "--jobid", "--jobi", NAMES_JOB },
    { 'w', "--nodelist", "--nodel", PICKS_NODES },
    { 'F', "--nodefile", "--nodef", PICKS_NODES },
    { 'x', "--exclude", "--exclud", PICKS_NODES },
    { 'r', "--relative", "--rel", PICKS_NODES },
};

#define LETTERS_WITHOUT_VALUE "EhHlOQsuvVXZ"
#define LETTERS_WITH_OPTIONAL_VALUE "IkK"

/* The word after one of these is never its value. */
static const char *const flags[] = {
    "--bcast",
    "--compress",
    "--contiguous",
    "--disable-status",
    "--exact",
    "--exclusive",
    "--hold",
    "--immediate",
    "--kill-on-bad-exit",
    "--label",
    "--multi-prog",
    "--nice",
    "--no-allocate",
    "--no-kill",
    "--overcommit",
    "--overlap",
    "--oversubscribe",
    "--preserve-env",
    "--propagate",
    "--pty",
    "--quiet",
    "--quit-on-interrupt",
    "--reboot",
    "--resv-ports",
    "--send-libs",
    "--spread-job",
    "--test-only",
    "--unbuffered",
    "--use-min-nodes",
    "--verbose",
    "--x11",
};

static Effect effect_of_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (text_starts_with(known_options[i].name, name)
            && text_starts_with(name, known_options[i].shortest))
            return known_options[i].effect;
    return PASSED_ON;
}

static Effect effect_of_letter(char letter)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (known_options[i].letter == letter)
            return known_options[i].effect;
    return PASSED_ON;
}

static bool is_flag(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (text_starts_with(flags[i], name))
            return true;
    return false;
}

/* `value` is NULL unless it is a word of its own. */
static void add_option(Arena *arena, SrunPrefix *prefix, Effect effect, const char *option,
                       const char *value)
{
    if (effect == CHANGES_STREAMS)
        return;
    if (effect == SETS_EXPORTS) {
        const char *equals = strchr(option, '=');
        prefix->exports = equals ? equals + 1 : value;
        return;
    }
    prefix->sets_memory |= effect == SETS_MEMORY;
    prefix->names_job |= effect == NAMES_JOB;
    prefix->picks_nodes |= effect == PICKS_NODES;
    vec_push(arena, &prefix->options, option);
    if (value)
        vec_push(arena, &prefix->options, value);
}

/* Both of these return whether they took `next`, which may be NULL, as a value. */
static bool read_named(Arena *arena, SrunPrefix *prefix, const char *word, const char *next)
{
    const char *name = arena_copy(arena, word, strcspn(word, "="));
    /* A newer srun has flags that we do not know, so an option is never taken for a value. */
    bool takes_next = next && *next != '-' && !strchr(word, '=') && !is_flag(name);
    add_option(arena, prefix, effect_of_name(name), word, takes_next ? next : NULL);
    return takes_next;
}

static bool read_letters(Arena *arena, SrunPrefix *prefix, const char *word, const char *next)
{
    const char *letter = word + 1;
    for (; *letter && strchr(LETTERS_WITHOUT_VALUE, *letter); letter++)
        add_option(arena, prefix, effect_of_letter(*letter), text_format(arena, "-%c", *letter),
                   NULL);
    if (!*letter)
        return false;
    bool takes_next = next && !letter[1] && !strchr(LETTERS_WITH_OPTIONAL_VALUE, *letter);
    add_option(arena, prefix, effect_of_letter(*letter), text_format(arena, "-%s", letter),
               takes_next ? next : NULL);
    return takes_next;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !text_equal(word, "--");
}

SrunPrefix srun_prefix_read(Arena *arena, const Strings *words)
{
    SrunPrefix prefix = { 0 };
    size_t at = 0;
    for (; at < words->count && !prefix.is_present; at++) {
        vec_push(arena, &prefix.before, words->items[at]);
        prefix.is_present = text_equal(path_base(words->items[at]), "srun");
    }
    while (at < words->count && is_option(words->items[at])) {
        const char *word = words->items[at++];
        const char *next = at < words->count ? words->items[at] : NULL;
        if (word[1] == '-')
            at += read_named(arena, &prefix, word, next);
        else
            at += read_letters(arena, &prefix, word, next);
    }
    prefix.after = strings_tail(words, at);
    return prefix;
}

/* Of two options the later wins. The user may rename the job, but several tasks would all answer
 * on the one stream. */
Strings srun_prefix_write(Arena *arena, const SrunPrefix *prefix, uint64_t megabytes,
                          const size_t *node)
{
    Strings words = { 0 };
    strings_append(arena, &words, &prefix->before);
    if (!prefix->is_present)
        return words;
    vec_push(arena, &words, "--job-name=syclink");
    strings_append(arena, &words, &prefix->options);
    vec_push(arena, &words, "--nodes=1");
    vec_push(arena, &words, "--ntasks=1");
    if (prefix->exports)
        vec_push(arena, &words, text_format(arena, "--export=%s", prefix->exports));
    if (!prefix->sets_memory)
        vec_push(arena, &words, text_format(arena, "--mem=%" PRIu64 "M", megabytes));
    if (node)
        vec_push(arena, &words, text_format(arena, "--relative=%zu", *node));
    strings_append(arena, &words, &prefix->after);
    return words;
}
