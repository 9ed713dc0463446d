#include "daemon/request/descriptors.h"

#include "base/lock.h"

#include <limits.h>
#include <sys/resource.h>

/* Of the limit, for each. A client holds three descriptors, and a tool that is starting nine. */
enum { PER_CLIENT = 8, PER_JOB = 24, PER_BATCHED_FILE = 8 };

/* The limit is the process's, and so is this. */
static pthread_mutex_t claim_mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t claimed_in_all;

static unsigned share(unsigned per_item)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > UINT_MAX)
        return UINT_MAX / per_item;
    return limit.rlim_cur < per_item ? 1 : (unsigned)limit.rlim_cur / per_item;
}

unsigned descriptors_client_limit(void)
{
    return share(PER_CLIENT);
}

unsigned descriptors_job_limit(void)
{
    return share(PER_JOB);
}

size_t descriptors_claim(size_t wanted)
{
    size_t pool = share(PER_BATCHED_FILE);
    LOCK(&claim_mutex);
    /* Half of what is left, so that a stalled client cannot hold it all. */
    size_t granted = claimed_in_all < pool ? (pool - claimed_in_all) / 2 : 0;
    if (granted > wanted)
        granted = wanted;
    if (granted == 0)
        granted = 1;
    claimed_in_all += granted;
    return granted;
}

void descriptors_release(size_t claimed)
{
    LOCK(&claim_mutex);
    claimed_in_all -= claimed;
}
