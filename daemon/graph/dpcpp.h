/* What we know of the DPC++ driver beyond its job list. This is the place for whatever differs
 * between its versions and its two makers: Intel's icpx, and the clang++ of intel/llvm. */
#pragma once

#include "base/text.h"

/* Where a driver is likely to find its tools. */
const char *dpcpp_tool_directory(Arena *arena, const char *compiler);
/* Whether a job's program, by its name alone, is the compiler proper, or a linker. */
bool dpcpp_is_compiler(const char *program);
bool dpcpp_is_linker(const char *program);
/* These take real paths. `installed_dir` is the one that the driver prints. */
bool dpcpp_is_own_program(Arena *arena, const char *executable, const char *installed_dir);
bool dpcpp_is_driver(Arena *arena, const char *executable, const char *installed_dir);

/* A line that -### prints, and the command itself would not. */
bool dpcpp_is_banner(const char *line);
/* A command line as the driver records it for an object, less our -###. */
const char *dpcpp_record_without_question(Arena *arena, const char *record);
/* A flag that makes the driver itself print or keep things that its list does not show, or NULL. */
const char *dpcpp_find_side_effect(const Strings *words);
/* Whether a NAME=VALUE or NAME does the same. */
bool dpcpp_variable_has_side_effect(const char *variable);
/* The arguments of a clang that compiles IR, less those that only its front end reads and
 * that name the user's directory, objects or output. The same image then hits in any link. */
Strings dpcpp_without_front_end_paths(Arena *arena, const Strings *args);
/* Whether the link happens inside each compile. */
bool dpcpp_links_each_file_alone(const Strings *args);
/* The linker script that the driver writes for these arguments, though not under -###; or NULL. */
const char *dpcpp_linker_script(const Strings *args);
/* Whether the driver, printing to a terminal, has its jobs colour their messages. */
bool dpcpp_colours_terminal(const Strings *args, const Strings *env);
/* The driver's own messages as it would print them on a terminal. */
const char *dpcpp_with_colours(Arena *arena, const char *messages);
