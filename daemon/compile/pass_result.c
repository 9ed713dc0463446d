#include "daemon/compile/pass_result.h"

#include "base/files.h"
#include "daemon/exec/tool_reads.h"
#include "daemon/request/client_files.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

enum { TEXT_LIMIT = 256 << 20 };

typedef struct {
    Arena *arena;
    const char *text;
} Reading;

static bool take_text(void *context, size_t index, int fd, int error, Error *err)
{
    (void)index, (void)err;
    Reading *reading = context;
    Bytes content;
    if (!error && fd_read_all(fd, reading->arena, TEXT_LIMIT, &content)
        && strlen(content.data) == content.size)
        reading->text = content.data;
    return true;
}

/* NULL if there is no such text. */
static const char *read_text(Session *session, PassDirectory directory, const char *name)
{
    Reading reading = { session->arena, NULL };
    Strings path = strings_of(session->arena, path_join(session->arena, directory.path, name));
    Error ignored;
    if (directory.is_in_client) {
        client_files_visit(session, &path, take_text, &reading, &ignored);
    } else {
        AUTO_CLOSE int fd = open(path.items[0], O_RDONLY | O_CLOEXEC);
        take_text(&reading, 0, fd, fd < 0, &ignored);
    }
    return reading.text;
}

/* A pass creates both files as it starts. Later it writes the footer, and then the header. */
Integration pass_read_files(Session *session, PassDirectory directory)
{
    Integration files = { read_text(session, directory, PASS_HEADER), NULL };
    if (files.header)
        files.footer = read_text(session, directory, PASS_FOOTER);
    return files.footer ? files : (Integration){ 0 };
}

static bool take_output(Session *session, PassDirectory directory, Blob **output, Error *err)
{
    Strings path =
        strings_of(session->arena, path_join(session->arena, directory.path, PASS_OUTPUT));
    if (directory.is_in_client) {
        ClientFile *file;
        if (!client_files_identify(session, &path, &file, err))
            return false;
        *output = file->blob;
        return !*output || blob_pin(session, *output, err);
    }
    const char *kept;
    return scratch_name(&session->scratch, session->arena, &kept, err)
        && (rename(path.items[0], kept) != 0 || blob_from_scratch(session, kept, output, err));
}

/* An error with no place in a file may come from how we have run the pass. So may one about a
 * descriptor, since a pass has none of the user's. */
static bool blames_source(Arena *arena, Bytes transcript)
{
    static const char *const of_descriptor[] = { "/dev/std", "/dev/fd/", "/proc/self/fd/",
                                                 "cannot open file" };
    const char *text = transcript_text(arena, transcript, 0);
    for (size_t i = 0; i < COUNT_OF(of_descriptor); i++)
        if (strstr(text, of_descriptor[i]))
            return false;
    Strings lines = text_split(arena, text, "\n");
    vec_each (line, &lines)
        if (fnmatch("*:[0-9]*: *error: *", *line, 0) == 0)
            return true;
    return false;
}

static bool check_conduct(Arena *arena, const Attempt *ended, Error *err)
{
    if (!ended->is_observed || *ended->seen.failed_write || *ended->seen.untraceable)
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB, "a pass could not be followed");
    if (*ended->seen.denied_path)
        return pass_through(err, COUNTER_PASSTHROUGH_SIDE_FILES, "a pass writes %s",
                            ended->seen.denied_path);
    int status = process_exit_code(ended->result.wait_status);
    if (status > 1 || (status == 1 && !blames_source(arena, ended->result.transcript)))
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "a pass failed, and not for its source");
    return true;
}

/* __DATE__, __TIME__ and __TIMESTAMP__ all convert a time, for which the C library asks for TZ. So
 * this also sees one that was pasted together from tokens. */
static bool has_read_clock(const Job *pass, const Observation *seen)
{
    bool has_asked =
        seen->missed_variables || strings_contain(&protobuf_strings(seen, variables), "TZ");
    return has_asked && !strings_contain(&pass->args, "-source-date-epoch");
}

static bool has_dependency_pragma(const char *text)
{
    for (const char *word = text; (word = strstr(word, "dependency")); word++) {
        const char *before = word;
        while (before > text && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        size_t room = before < word ? (size_t)(before - text) : 0;
        if ((room >= 3 && text_starts_with(before - 3, "GCC"))
            || (room >= 5 && text_starts_with(before - 5, "clang")))
            return true;
    }
    return false;
}

/* `#pragma GCC dependency` compares the times of two files, and no system call shows that. */
static bool find_use_of_times(Session *session, const Tool *compiler, const FileAccesses *inputs,
                              bool *is_found, Error *err)
{
    FileAccesses of_user = { 0 };
    vec_each (access, inputs)
        if (!text_starts_with(access->path, "/usr/lib/")
            && !text_starts_with(access->path, "/usr/include/")
            && !path_below(access->path, compiler->root.directory))
            vec_push(session->arena, &of_user, *access);
    Strings texts = { 0 };
    if (!snapshot_read_texts(session, &of_user, &texts, err))
        return false;
    vec_each (text, &texts)
        *is_found |= has_dependency_pragma(*text);
    return true;
}

bool pass_result_take(Session *session, const Compile *compile, const Job *pass,
                      const Attempt *attempt, bool is_in_client, PassResult *result, Error *err)
{
    Arena *arena = session->arena;
    PassDirectory directory = { attempt->directory, is_in_client };
    ToolReads reads;
    bool reads_clock = has_read_clock(pass, &attempt->seen);
    if (!check_conduct(arena, attempt, err)
        || !tool_reads_find(session, compile->compiler, &attempt->seen, &attempt->setup, &reads,
                            err)
        || !find_use_of_times(session, compile->compiler, &reads.accesses, &reads_clock, err))
        return false;
    *result = (PassResult){ attempt->result, .reads = reads.reads, .obstacle = reads.obstacle,
                            .saw_other_files = reads.differing != NULL, .read_clock = reads_clock };
    result->run.transcript =
        transcript_replace(arena, result->run.transcript, directory.path, STABLE_DIRECTORY);
    if (result->read_clock)
        result->obstacle = "reads the clock or a file's time, as __DATE__ does";
    else if (compile_uses_pch(compile))
        result->obstacle = "uses a precompiled header, which clang checks by the times of files";
    else if (reads.differing)
        result->obstacle = text_format(arena, "reads %s, which is changing", reads.differing);
    /* A pass that misses a header leaves no dependency file. */
    if (compile->dependency_file)
        result->dependencies = read_text(session, directory, PASS_DEPENDENCIES);
    if (attempt->result.wait_status != 0)
        return true;
    bool is_device_pass = pass != compile->host_pass;
    if (is_device_pass)
        result->files = pass_read_files(session, directory);
    if (!take_output(session, directory, &result->output, err))
        return false;
    if (!result->output || (is_device_pass && !result->files.header)
        || (compile->dependency_file && !result->dependencies))
        return pass_through(err, COUNTER_PASSTHROUGH_UNKNOWN_JOB,
                            "a pass did not write all that it should");
    return true;
}
