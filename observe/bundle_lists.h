/* DPC++'s driver runs `clang-offload-bundler -list` twice for every input. That is most of its
 * time, and observing so many processes would double it. The answer for an ELF object follows from
 * the names of its bundle sections, which most objects of a link have in common. So the bundler
 * really runs once for each set of names, and its answer is then repeated in its place. */
#pragma once

#include "base/map.h"
#include "base/text.h"

typedef struct {
    const char *input;
    const char *question;    /* the command, with what decides its answer in place of the input */
    const char *answer_file; /* where its standard output goes */
} ListRequest;

/* `output` is the path of the command's standard output. False for anything but such a listing. */
bool list_request_parse(Arena *arena, const Strings *command, const char *output,
                        ListRequest *request);
/* Call when the real bundler has succeeded. */
void list_request_learn(Map *answers, const ListRequest *request);
/* Writes the answer, if it is known. The caller must then keep the bundler from running. */
bool list_request_answer(const Map *answers, const ListRequest *request);
