#include "daemon/remote/sharing.h"

/* The first few requests also pay for connecting. */
enum { ROUND_TRIP_SAMPLES = 4 };

bool sharing_takes(const Session *session, const ActionKind *kind)
{
    return kind->is_shared && *session->settings.of[SETTING_REMOTE].text;
}

bool outweighs_round_trip(Remote *remote, bool is_nested, uint64_t cost_us)
{
    return is_nested
        || cost_us >= (uint64_t)remote_round_trip_ns(remote, ROUND_TRIP_SAMPLES) / 1000;
}

bool record_fits_remote(const Record *record, uint64_t max_size)
{
    uint64_t room = max_size ? max_size : INT64_MAX;
    vec_each (output, &record->outputs) {
        if (output->size > room)
            return false;
        room -= output->size;
    }
    return true;
}
