/* SYCL's headers make the host pass compile each kernel's body once more, for debuggers. Those
 * copies are never called, take half of a heavy file's back end, and change its IR with every edit
 * of a kernel. */
#pragma once

#include "daemon/compile/compile.h"

/* Has the host pass leave them out, unless it makes debug info, or its headers are not recognised.
 * The object is then no longer the plain compiler's. */
bool host_copies_leave_out(Session *session, Compile *compile, Error *err);
