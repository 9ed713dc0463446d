#include "cache/remote/aws_reply.h"

const char *aws_reply_field(const char *xml, const char *name, Arena *arena)
{
    const char *tag = text_format(arena, "<%s>", name), *found = strstr(xml, tag);
    if (!found)
        return "";
    const char *text = found + strlen(tag);
    text += strspn(text, " \t\r\n");
    return arena_copy(arena, text, strcspn(text, "< \t\r\n"));
}

const char *aws_reply_code(const char *xml, Arena *arena)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const char *code = aws_reply_field(xml, "Code", arena);
    return arena_copy(arena, code, strspn(code, letters));
}

bool aws_code_is_retryable(const char *code)
{
    static const char *const passing[] = { "RequestTimeout*",
                                           "SlowDown*",
                                           "Throttl*",
                                           "RequestThrottled*",
                                           "RequestLimitExceeded",
                                           "BandwidthLimitExceeded",
                                           "PriorRequestNotComplete",
                                           "IDPCommunicationError",
                                           NULL };
    return text_matches_any(code, passing);
}
