/* Redis and its likes: redis://[USER@]HOST[:PORT][/DATABASE], or rediss:// for TLS. hiredis writes
 * and parses the protocol; its own sockets could wait on a name lookup for ever. */
#include "cache/remote/backend.h"

#include <hiredis/hiredis.h>

/* Room for the longest error, which is that of protected mode. */
enum { REPLY_OVERHEAD = 4096 };

/* The protocol gives an error no code but its text. The first row that it starts with counts. */
static const struct {
    const char *start;
    RemoteStatus status;
    const char *meaning;
} known_errors[] = {
    { "LOADING ", REMOTE_BUSY, "it is still loading its data" },
    { "BUSY ", REMOTE_BUSY, "it is running a script" },
    { "TRYAGAIN ", REMOTE_BUSY, "it is moving its keys" },
    { "MASTERDOWN ", REMOTE_BUSY, "it has lost its primary" },
    { "ERR max number of clients", REMOTE_BUSY, "it has too many clients" },
    { "WRONGTYPE ", REMOTE_UNFIT, "the key holds another program's value" },
    { "ERR Protocol error: invalid bulk length", REMOTE_UNFIT, "raise its proto-max-bulk-len" },
    { "NOAUTH ", REMOTE_BROKEN, "set remote_password, or name a user in the URL" },
    { "ERR Protocol error: unauthenticated", REMOTE_BROKEN,
      "set remote_password, or name a user in the URL" },
    { "WRONGPASS ", REMOTE_BROKEN,
      "the user is unknown or disabled, or remote_password is wrong or missing" },
    { "NOPERM ", REMOTE_BROKEN, "the user needs ~syclink:* +get +select and, to upload, +set" },
    { "ERR AUTH <password> called without any password", REMOTE_BROKEN,
      "the server wants no password: remove it, or name its user in the URL" },
    { "ERR Client sent AUTH, but no password", REMOTE_BROKEN,
      "the server wants no password: remove it" },
    { "ERR wrong number of arguments for 'auth'", REMOTE_BROKEN,
      "Redis has no users before version 6: remove the user from the URL" },
    { "ERR DB index is out of range", REMOTE_BROKEN, "it has no database of that number" },
    { "DENIED ", REMOTE_BROKEN, "it is in protected mode: give it a password" },
    { "READONLY ", REMOTE_BROKEN, "it is a replica: name its primary, or set remote_read_only" },
    { "OOM ", REMOTE_BROKEN, "it is full: set its maxmemory-policy to allkeys-lru" },
    { "MISCONF ", REMOTE_BROKEN, "it cannot save to its disk" },
    { "MOVED ", REMOTE_BROKEN, "Redis Cluster is not supported" },
    { "CLUSTERDOWN ", REMOTE_BROKEN, "Redis Cluster is not supported" },
    { "ERR SELECT is not allowed in cluster", REMOTE_BROKEN, "Redis Cluster is not supported" },
};

static bool complete(Endpoint *endpoint, const Strings *env, const char *cwd, Arena *arena,
                     Error *err)
{
    (void)env, (void)cwd, (void)arena;
    if (!*endpoint->port)
        endpoint->port = "6379";
    if (!*endpoint->password)
        endpoint->password = endpoint->token;
    const char *database = *endpoint->path == '/' ? endpoint->path + 1 : endpoint->path;
    if (strspn(database, "0123456789") != strlen(database))
        return fail(err, ERR_INPUT, "its path must be the number of a database");
    return true;
}

static RemoteStatus send_command(Channel *channel, const Bytes *words, size_t count,
                                 Deadline *deadline, Error *err)
{
    const char *data[3];
    size_t sizes[3];
    for (size_t i = 0; i < count; i++) {
        data[i] = words[i].data;
        sizes[i] = words[i].size;
    }
    char *text;
    long long size = redisFormatCommandArgv(&text, (int)count, data, sizes);
    if (size < 0)
        return remote_failure(err, REMOTE_UNFIT, "an object does not fit in memory");
    RemoteStatus status = channel_send(channel, (Bytes){ text, (size_t)size }, deadline, err);
    redisFreeCommand(text);
    return status;
}

static RemoteStatus read_reply(Channel *channel, uint64_t limit, Deadline *deadline,
                               redisReply **reply, Error *err)
{
    redisReader *reader = redisReaderCreate();
    RemoteStatus status = REMOTE_OK;
    char block[32 * 1024];
    for (uint64_t received = 0; status == REMOTE_OK && !*reply;) {
        size_t size = sizeof block;
        status = channel_receive(channel, block, &size, deadline, err);
        if (status != REMOTE_OK)
            break;
        /* No command of ours is answered by an array, whose length hiredis would allocate. */
        bool is_plain = received || (*block && strchr("+-$", *block));
        received += size;
        if (received > limit + REPLY_OVERHEAD)
            status = remote_failure(err, REMOTE_UNFIT, "an object is oversized");
        else if (!is_plain || redisReaderFeed(reader, block, size) != REDIS_OK
                 || redisReaderGetReply(reader, (void **)reply) != REDIS_OK)
            status = remote_failure(err, REMOTE_BROKEN, "it does not speak the Redis protocol");
    }
    redisReaderFree(reader);
    return status;
}

/* Only an error's first word is shown, since the rest can echo a password. */
static RemoteStatus status_of(const redisReply *reply, const char *command, Error *err)
{
    if (reply->type == REDIS_REPLY_NIL)
        return REMOTE_ABSENT;
    if (reply->type != REDIS_REPLY_ERROR)
        return REMOTE_OK;
    int word_size = (int)strspn(reply->str, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    for (size_t i = 0; i < COUNT_OF(known_errors); i++)
        if (text_starts_with(reply->str, known_errors[i].start))
            return remote_failure(err, known_errors[i].status, "%s got %.*s: %s", command,
                                  word_size, reply->str, known_errors[i].meaning);
    return remote_failure(err, REMOTE_BROKEN, "%s got %.*s", command, word_size, reply->str);
}

static RemoteStatus ask(Channel *channel, const Bytes *words, size_t count, Receiver *receiver,
                        Deadline *deadline, Error *err)
{
    redisReply *reply = NULL;
    RemoteStatus status = send_command(channel, words, count, deadline, err);
    if (status == REMOTE_OK)
        status = read_reply(channel, receiver ? receiver->limit : 0, deadline, &reply, err);
    if (reply)
        status = status_of(reply, words[0].data, err);
    if (reply && status == REMOTE_OK && receiver
        && !receiver_take(receiver, (Bytes){ reply->str, reply->len }, err))
        status = REMOTE_UNFIT;
    freeReplyObject(reply);
    return status;
}

static RemoteStatus authenticate(Channel *channel, Deadline *deadline, Error *err)
{
    const Endpoint *endpoint = channel->endpoint;
    Bytes auth = bytes_of("AUTH"), password = bytes_of(endpoint->password);
    if (!*endpoint->user && !password.size)
        return REMOTE_OK;
    if (!*endpoint->user)
        return ask(channel, (Bytes[]){ auth, password }, 2, NULL, deadline, err);
    /* A user without a password must log in all the same, and any password will do. */
    return ask(channel, (Bytes[]){ auth, bytes_of(endpoint->user), password }, 3, NULL, deadline,
               err);
}

static RemoteStatus log_in(Channel *channel, Deadline *deadline, Error *err)
{
    const Endpoint *endpoint = channel->endpoint;
    if (channel->is_stream)
        return REMOTE_OK;
    RemoteStatus status =
        channel_open_stream(channel, text_equal(endpoint->scheme, "rediss"), deadline, err);
    if (status == REMOTE_OK)
        status = authenticate(channel, deadline, err);
    if (status == REMOTE_OK && *endpoint->path)
        status = ask(channel, (Bytes[]){ bytes_of("SELECT"), bytes_of(endpoint->path + 1) }, 2,
                     NULL, deadline, err);
    return status;
}

static RemoteStatus send_request(Channel *channel, const RemoteRequest *request, Error *err)
{
    LOCAL_ARENA(arena);
    Bytes words[] = { bytes_of(request->receiver ? "GET" : "SET"),
                      bytes_of(text_format(arena, "syclink:%s", request->name)), request->content };
    RemoteStatus status = log_in(channel, request->deadline, err);
    if (status != REMOTE_OK)
        return status;
    return ask(channel, words, request->receiver ? 2 : 3, request->receiver, request->deadline,
               err);
}

/* The default of proto-max-bulk-len. */
const RemoteBackend redis_backend = { complete, NULL, send_request, 512 << 20 };
