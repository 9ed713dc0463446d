/* What the driver sees of the user's files: which exist, and which bundles each holds. Their code
 * does not matter to the plan, so an edit leaves this digest alone. */
#include "base/files.h"
#include "base/response_file.h"
#include "daemon/driver/launch.h"

#include <errno.h>

enum { WORD_FILE_LIMIT = 1024 };

typedef struct {
    Launch *launch;
    Key key;
    Strings words, paths, folders, libraries;
    size_t files_read;
} Survey;

/* A config file, or a response file for the linker, which the driver reads too. */
static bool add_words_of(Survey *survey, const char *path, Error *err)
{
    Session *session = survey->launch->session;
    Strings paths = strings_of(session->arena, path);
    ClientFile *file;
    Bytes content = bytes_of("");
    if (++survey->files_read > WORD_FILE_LIMIT)
        return decline(err, COUNTER_PASS_DRIVER_ERROR, "response files include each other");
    if (!client_files_identify(session, &paths, &file, err)
        || (file->blob && file->blob->id.size
            && !blob_read(session, file->blob, session->arena, &content, err)))
        return false;
    key_bytes(&survey->key, path, content);
    Strings words = words_split(session->arena, text_decode(session->arena, content));
    strings_append(session->arena, &survey->words, &words);
    return true;
}

/* The value of a flag, joined to it or in the next word. */
static const char *flag_value(const Survey *survey, size_t *at, const char *flag)
{
    const char *value = text_after(survey->words.items[*at], flag);
    if (value && !*value && *at + 1 < survey->words.count)
        return survey->words.items[++*at];
    return value && *value == '=' && flag[1] == '-' ? value + 1 : value;
}

static bool sort_word(Survey *survey, size_t *at, Error *err)
{
    Arena *arena = survey->launch->arena;
    const char *word = survey->words.items[*at], *value;
    if ((value = text_after(word, "-Wl,"))) {
        Strings parts = text_split(arena, value, ",");
        strings_append(arena, &survey->words, &parts);
    } else if (*word == '@') {
        return add_words_of(survey, word + 1, err);
    } else if ((value = flag_value(survey, at, "-L"))
               || (value = flag_value(survey, at, "--library-path"))) {
        strings_add_once(arena, &survey->folders, value);
    } else if ((value = flag_value(survey, at, "-l"))
               || (value = flag_value(survey, at, "--library"))) {
        strings_add_once(arena, &survey->libraries, value);
    } else if (text_equal(word, "-o")) {
        ++*at;
    } else if (*word != '-') {
        vec_push(arena, &survey->paths, word);
    }
    return true;
}

static void add_library_candidates(Survey *survey)
{
    Arena *arena = survey->launch->arena;
    Strings more = path_list(arena, session_getenv(survey->launch->session, "LIBRARY_PATH"), ".");
    strings_append(arena, &survey->folders, &more);
    vec_each (library, &survey->libraries)
        vec_each (folder, &survey->folders) {
            if (**library == ':') {
                vec_push(arena, &survey->paths, path_join(arena, *folder, *library + 1));
                continue;
            }
            vec_push(arena, &survey->paths, text_format(arena, "%s/lib%s.a", *folder, *library));
            vec_push(arena, &survey->paths, text_format(arena, "%s/lib%s.so", *folder, *library));
        }
}

static bool note_existence(void *key, size_t index, int fd, int error, Error *err)
{
    (void)index, (void)fd, (void)err;
    key_number(key, "exists", error != ENOENT);
    return true;
}

static void note_bundles(Survey *survey, const Bundle *bundle)
{
    Strings names = { 0 };
    vec_each (code, &bundle->codes)
        strings_add_once(survey->launch->arena, &names, code->bundle);
    key_number(&survey->key, "error", (uint64_t)bundle->file->error);
    /* Enough to tell an object from an archive, bitcode or text. */
    key_bytes(&survey->key, "type", (Bytes){ bundle->file->head, 4 });
    key_strings(&survey->key, "bundles", &names);
}

bool launch_digest_inputs(Launch *launch, const Strings *config_files, Digest *digest, Error *err)
{
    static const char *const flag_variables[] = { "__INTEL_PRE_CFLAGS", "__INTEL_POST_CFLAGS" };
    Session *session = launch->session;
    Arena *arena = launch->arena;
    Survey survey = { .launch = launch, .key = key_start(arena, session->algorithm, "inputs") };
    strings_append(arena, &survey.words, &launch->args);
    for (size_t i = 0; i < COUNT_OF(flag_variables); i++) {
        Strings words = text_split(arena, session_getenv(session, flag_variables[i]), " ");
        strings_append(arena, &survey.words, &words);
    }
    vec_each (path, config_files)
        if (file_stamp_at(path_join(arena, session->request.cwd, *path)).size
            && !add_words_of(&survey, *path, err))
            return false;
    for (size_t at = 0; at < survey.words.count; at++)
        if (!sort_word(&survey, &at, err))
            return false;
    add_library_candidates(&survey);

    /* The driver does not look inside shared libraries, which can be huge. */
    Strings shared = { 0 }, others = { 0 };
    vec_each (path, &survey.paths)
        vec_push(arena,
                 text_ends_with(*path, ".so") || strstr(path_base(*path), ".so.") ? &shared
                                                                                  : &others,
                 *path);
    if (!client_files_visit(session, &shared, note_existence, &survey.key, err)
        || !launch_load_bundles(launch, &others, err))
        return false;
    vec_each (path, &others)
        note_bundles(&survey, map_get(&launch->bundles, *path));
    *digest = key_finish(&survey.key);
    return true;
}
