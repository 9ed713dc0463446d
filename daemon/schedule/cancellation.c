#include "daemon/schedule/cancellation.h"

#include "base/files.h"

#include <sys/eventfd.h>

void cancellation_init(Cancellation *cancellation)
{
    *cancellation = (Cancellation){ .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
}

void cancellation_destroy(Cancellation *cancellation)
{
    fd_close(&cancellation->fd);
}

bool cancellation_set(Cancellation *cancellation)
{
    if (atomic_exchange(&cancellation->is_set, true))
        return false;
    eventfd_write(cancellation->fd, 1);
    return true;
}

bool cancellation_check(const Cancellation *cancellation, Error *err)
{
    if (cancellation->is_set)
        return fail(err, ERR_CANCELLED, "cancelled");
    return true;
}
