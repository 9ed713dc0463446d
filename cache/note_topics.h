/* What the store's notes are about. These numbers are part of the store's format. */
#pragma once

typedef enum {
    NOTE_FILE_DIGEST,
    NOTE_REPORT,
    NOTE_REQUEST,
    NOTE_COST,
    NOTE_COMMAND,
    NOTE_TOPIC_COUNT
} NoteTopic;
