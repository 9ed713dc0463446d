#include "cache/digest.h"

#include "base/files.h"

#include <errno.h>
#include <openssl/evp.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { READ_BLOCK = 128 * 1024 };

struct Hasher {
    XXH3_state_t xxh3;
    EVP_MD_CTX *sha256; /* NULL for XXH3 */
};

static size_t value_size(int algorithm)
{
    switch (algorithm) {
    case DIGEST_SHA256:
        return 32;
    case DIGEST_XXH3:
        return 16;
    default:
        return 0;
    }
}

Hasher *hasher_create(DigestAlgorithm algorithm)
{
    Hasher *hasher = aligned_alloc(_Alignof(Hasher), sizeof *hasher);
    if (!hasher)
        abort();
    hasher->sha256 = NULL;
    if (algorithm == DIGEST_XXH3) {
        XXH3_INITSTATE(&hasher->xxh3);
        XXH3_128bits_reset(&hasher->xxh3);
        return hasher;
    }
    hasher->sha256 = EVP_MD_CTX_new();
    if (!hasher->sha256 || !EVP_DigestInit_ex(hasher->sha256, EVP_sha256(), NULL))
        abort();
    return hasher;
}

void hasher_add(Hasher *hasher, Bytes bytes)
{
    if (hasher->sha256)
        EVP_DigestUpdate(hasher->sha256, bytes.data, bytes.size);
    else
        XXH3_128bits_update(&hasher->xxh3, bytes.data, bytes.size);
}

Digest hasher_end(Hasher *hasher)
{
    Digest digest = { .algorithm = hasher->sha256 ? DIGEST_SHA256 : DIGEST_XXH3 };
    if (hasher->sha256) {
        EVP_DigestFinal_ex(hasher->sha256, digest.value, NULL);
        EVP_MD_CTX_free(hasher->sha256);
    } else {
        XXH128_canonical_t canonical;
        XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(&hasher->xxh3));
        memcpy(digest.value, canonical.digest, sizeof canonical.digest);
    }
    free(hasher);
    return digest;
}

Digest digest_of(DigestAlgorithm algorithm, Bytes content)
{
    Hasher *hasher = hasher_create(algorithm);
    hasher_add(hasher, content);
    return hasher_end(hasher);
}

bool digest_of_file(DigestAlgorithm algorithm, int fd, int copy_to, BlobId *id)
{
    Hasher *hasher = hasher_create(algorithm);
    char block[READ_BLOCK];
    ssize_t got;
    off_t size = 0;
    for (;;) {
        got = TEMP_FAILURE_RETRY(pread(fd, block, sizeof block, size));
        if (got <= 0)
            break;
        Bytes bytes = { block, (size_t)got };
        if (copy_to >= 0 && !fd_write_all(copy_to, bytes))
            break;
        hasher_add(hasher, bytes);
        size += got;
    }
    *id = (BlobId){ hasher_end(hasher), (uint64_t)size };
    return got == 0;
}

bool digest_equal(const Digest *a, const Digest *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

Bytes digest_bytes(const Digest *digest)
{
    return (Bytes){ (const char *)digest, 1 + value_size(digest->algorithm) };
}

bool digest_from_bytes(Bytes bytes, Digest *digest)
{
    *digest = (Digest){ 0 };
    if (bytes.size < 2 || bytes.size != 1 + value_size(bytes.data[0]))
        return false;
    memcpy(digest, bytes.data, bytes.size);
    return true;
}

static const char hex_digits[] = "0123456789abcdef";

DigestHex digest_hex(const Digest *digest)
{
    DigestHex hex = { "" };
    for (size_t i = 0; i < value_size(digest->algorithm); i++) {
        hex.text[2 * i] = hex_digits[digest->value[i] >> 4];
        hex.text[2 * i + 1] = hex_digits[digest->value[i] & 15];
    }
    return hex;
}

bool digest_from_hex(const char *text, Digest *digest)
{
    size_t digits = strspn(text, hex_digits);
    *digest = (Digest){ .algorithm = digits == 64 ? DIGEST_SHA256 : DIGEST_XXH3 };
    if (text[digits] || digits != 2 * value_size(digest->algorithm))
        return false;
    for (size_t i = 0; i < digits / 2; i++) {
        ptrdiff_t high = strchr(hex_digits, text[2 * i]) - hex_digits;
        ptrdiff_t low = strchr(hex_digits, text[2 * i + 1]) - hex_digits;
        digest->value[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

void put_digest(Buffer *out, const Digest *digest)
{
    put_bytes(out, digest_bytes(digest));
}

Digest get_digest(Reader *in)
{
    Digest digest;
    Bytes bytes = get_bytes(in);
    if (!digest_from_bytes(bytes, &digest))
        in->failed = true;
    return digest;
}
