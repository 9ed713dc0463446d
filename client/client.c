#include "client/client.h"

#include <stdio.h>

int client_fail(const Error *err)
{
    fprintf(stderr, "syclink: error: %s\n", err->message);
    return err->status;
}
