#include "daemon/graph/speculation.h"

void speculation_begin(Speculation *speculation, const Invocation *invocation)
{
    preload_start(&speculation->preload, invocation->session, invocation->compiler);
    if (speculation->guesses_link)
        speculation->head_start = head_start_begin(invocation);
}

void speculation_end(Speculation *speculation)
{
    head_start_end(speculation->head_start);
    preload_end(&speculation->preload);
}
