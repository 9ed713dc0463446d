/* ccache identifies a compiler by the file that it starts. Where that is syclink, its objects would
 * outlive an upgrade of DPC++. So we give ccache nothing to store, upon which it executes the
 * original command, and that is then handed to ccache again with the real compiler's path. */
#pragma once

#include "client/client.h"
#include "client/compiler.h"

bool program_is_ccache(Arena *arena, const char *path);
/* Whether our parent is a ccache that takes us for the compiler, and is about to store what we
 * make. If so, we must exit with *status and do nothing else. */
bool outer_ccache_turn_away(Client *client, const Compiler *compiler, int *status);
/* The path of the ccache that this process was before it was turned away, or NULL. */
const char *outer_ccache_resume(Client *client, const Compiler *compiler);
