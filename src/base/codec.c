/* Numbers are unsigned LEB128: seven bits a byte, the lowest first. */
#include "base/codec.h"

#include "base/hash.h"

#include <math.h>

enum { DIGIT_BITS = 7, MORE = 1 << DIGIT_BITS };

static uint64_t checksum(const struct encoding *encoding, const uint8_t *bytes, size_t size)
{
    return hash_bytes(hash_text(encoding->version, encoding->name), bytes, size);
}

void codec_seal(const struct encoding *encoding, bytes_t *bytes)
{
    uint64_t sum = checksum(encoding, bytes->items, bytes->count);
    vec_append(bytes, &sum, sizeof sum);
}

void codec_encode(const struct encoding *encoding, const void *value, bytes_t *ret)
{
    ret->count = 0;
    encoding->code(&(struct codec){ret}, (void *)value);
    codec_seal(encoding, ret);
}

void *codec_decode(const struct encoding *encoding, const bytes_t *bytes)
{
    uint64_t sum;
    if (bytes->count < sizeof sum)
        return NULL;
    size_t size = bytes->count - sizeof sum;
    memcpy(&sum, bytes->items + size, sizeof sum);
    if (sum != checksum(encoding, bytes->items, size))
        return NULL;
    struct codec codec = {NULL, bytes->items, bytes->items + size};
    void *value = xcalloc(1, encoding->size);
    encoding->code(&codec, value);
    if (!codec.has_failed && codec.at == codec.end)
        return value;
    codec_destroy(encoding, value);
    return NULL;
}

void codec_destroy(const struct encoding *encoding, void *value)
{
    if (value && encoding->release)
        encoding->release(value);
    free(value);
}

void codec_require(struct codec *codec, bool holds)
{
    codec->has_failed |= !holds;
}

static uint64_t read_number(struct codec *codec)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && codec->at < codec->end; shift += DIGIT_BITS) {
        uint8_t byte = *codec->at++;
        number |= (uint64_t)(byte % MORE) << shift;
        if (byte < MORE)
            return number;
    }
    codec->has_failed = true;
    return 0;
}

uint64_t codec_number(struct codec *codec, uint64_t number, uint64_t most)
{
    if (!codec->output) {
        number = read_number(codec);
        codec_require(codec, number <= most);
        return codec->has_failed ? 0 : number;
    }
    uint64_t rest = number;
    for (; rest >= MORE; rest >>= DIGIT_BITS)
        vec_push(codec->output, (uint8_t)(rest | MORE));
    vec_push(codec->output, (uint8_t)rest);
    return number;
}

static void code_raw(struct codec *codec, void *data, size_t size)
{
    if (codec->output) {
        vec_append(codec->output, data, size);
        return;
    }
    codec_require(codec, size <= (size_t)(codec->end - codec->at));
    if (!codec->has_failed) {
        memcpy(data, codec->at, size);
        codec->at += size;
    }
}

void codec_real(struct codec *codec, double *real)
{
    code_raw(codec, real, sizeof *real);
    codec_require(codec, isfinite(*real));
}

void codec_text(struct codec *codec, char *text, size_t size)
{
    code_raw(codec, text, codec_number(codec, strnlen(text, size - 1), size - 1));
}

void codec_bytes(struct codec *codec, bytes_t *bytes)
{
    CODE_COUNT(codec, bytes);
    code_raw(codec, bytes->items, bytes->count);
}

static void code_number(struct codec *codec, void *value)
{
    CODE(codec, *(uint64_t *)value);
}

static void code_bytes(struct codec *codec, void *value)
{
    codec_bytes(codec, value);
}

const struct encoding NUMBER_ENCODING = {"number", 1, sizeof(uint64_t), code_number};
const struct encoding BYTES_ENCODING = {"bytes", 1, sizeof(bytes_t), code_bytes, free_pointee};
