/* Checked encodings of values that are stored. A type has one function, which names its members in
 * turn and serves both to write and to read them:
 *
 *     static void code_path(struct codec *codec, void *value)
 *     {
 *         struct path *path = value;
 *         CODE_BELOW(codec, path->kind, PATH_KIND_COUNT);
 *         CODE_AT_MOST(codec, path->count, COUNT_OF(path->places));
 *         for (size_t i = 0; i < path->count; i++)
 *             CODE(codec, path->places[i]);
 *     }
 *
 * Whatever fails to be read is read as 0, so the function needs no checks of its own to stay within
 * bounds. Writing changes nothing in the value. */
#pragma once

#include "base/vec.h"

struct codec {
    bytes_t *output;         /* NULL when reading */
    const uint8_t *at, *end; /* what is yet to be read */
    bool has_failed;
};

struct encoding {
    const char *name;
    unsigned version; /* raise it when the members change, or what they mean */
    size_t size;      /* of the value in memory */
    void (*code)(struct codec *codec, void *value);
    void (*release)(void *value); /* frees what reading has allocated; NULL if it does not */
};

/* Replaces `ret` with the members and a checksum, which covers the name and the version too. */
void codec_encode(const struct encoding *encoding, const void *value, bytes_t *ret);
/* Returns NULL for bytes that are damaged, or of another type or version. The caller hands the
 * value to codec_destroy(). */
void *codec_decode(const struct encoding *encoding, const bytes_t *bytes);
/* `value` may be NULL. */
void codec_destroy(const struct encoding *encoding, void *value);
/* Appends the checksum to the members' bytes. */
void codec_seal(const struct encoding *encoding, bytes_t *bytes);

/* A whole number, a bool or an enum, which must fit its member. */
#define CODE(codec, member) CODE_AT_MOST(codec, member, UINT64_MAX)
#define CODE_BELOW(codec, member, limit) CODE_AT_MOST(codec, member, (uint64_t)(limit)-1)
#define CODE_AT_MOST(codec, member, most) \
    ({ \
        uint64_t coded = codec_number(codec, (uint64_t)(member), most); \
        if (!(codec)->output) \
            codec_require(codec, (uint64_t)((member) = (__typeof__(member))coded) == coded); \
    })
/* The count of a VEC, whose items are to be coded next. Reading allocates them, zeroed. */
#define CODE_COUNT(codec, vec) \
    ({ \
        CODE_AT_MOST(codec, (vec)->count, (uint64_t)((codec)->end - (codec)->at)); \
        if (!(codec)->output) \
            (vec)->items = xcalloc((vec)->capacity = (vec)->count, sizeof *(vec)->items); \
    })

/* Writes `number` and returns it, or returns the one that it reads. */
uint64_t codec_number(struct codec *codec, uint64_t number, uint64_t most);
/* A finite number. */
void codec_real(struct codec *codec, double *real);
/* A string in an array of `size` bytes. */
void codec_text(struct codec *codec, char *text, size_t size);
void codec_bytes(struct codec *codec, bytes_t *bytes);
/* Makes reading fail unless the members agree with each other. */
void codec_require(struct codec *codec, bool holds);

/* For results that are a single uint64_t, and a bytes_t. */
extern const struct encoding NUMBER_ENCODING, BYTES_ENCODING;
