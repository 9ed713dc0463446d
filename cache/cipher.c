/* AES-256 in counter mode. A random initial counter precedes the encrypted bytes. */
#include "cache/cipher.h"

#include <limits.h>
#include <openssl/evp.h>
#include <sys/random.h>

enum { COUNTER_SIZE = 16 };

/* The same operation encrypts and decrypts. */
static bool apply(const Digest *secret, const char *counter, Bytes in, char *out)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int size;
    bool ok = context && in.size <= INT_MAX
           && EVP_EncryptInit_ex(context, EVP_aes_256_ctr(), NULL, secret->value,
                                 (const unsigned char *)counter)
           && EVP_EncryptUpdate(context, (unsigned char *)out, &size,
                                (const unsigned char *)in.data, (int)in.size);
    EVP_CIPHER_CTX_free(context);
    return ok;
}

bool cipher_encrypt(const Digest *secret, Bytes plain, Arena *arena, Bytes *encrypted)
{
    char *out = arena_array(arena, char, COUNTER_SIZE + plain.size);
    *encrypted = (Bytes){ out, COUNTER_SIZE + plain.size };
    return getrandom(out, COUNTER_SIZE, 0) == COUNTER_SIZE
        && apply(secret, out, plain, out + COUNTER_SIZE);
}

bool cipher_decrypt(const Digest *secret, Bytes encrypted, Arena *arena, Bytes *plain)
{
    if (encrypted.size < COUNTER_SIZE)
        return false;
    Bytes in = { encrypted.data + COUNTER_SIZE, encrypted.size - COUNTER_SIZE };
    char *out = arena_array(arena, char, in.size + 1);
    *plain = (Bytes){ out, in.size };
    return apply(secret, encrypted.data, in, out);
}
