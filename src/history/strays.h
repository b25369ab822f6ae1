/* Without ASan, or past its red zones, an access outside its object goes unnoticed until something
 * else trips over the damage. The history notices: a pointer carries the object that it was made
 * from, and a value the stray access that it depends on. */
#pragma once

#include "base/map.h"
#include "crash/crash.h"

/* Of a value that is made from pointers, but is none into one object. */
#define MIXED_OBJECTS UINT32_MAX

/* One life of a heap block, or a global variable. */
struct object {
    uint64_t start, size;
    uint16_t last_stray;
    uint8_t freed_by; /* 1 + the thread's number, or 0 */
    bool is_global;
};

enum stray_kind {
    STRAY_OUTSIDE, /* its block */
    STRAY_PAST_GLOBAL,
    STRAY_FREED,
    STRAY_DOUBLE_FREE,
    STRAY_FRAME, /* over the return address of a call that is under way */
    STRAY_FIELD, /* data over a pointer. It counts only once that is used */
};

/* An instruction, and how often it had run. */
struct moment {
    uint32_t site, count;
};

/* The first of a series of accesses, such as a loop's. */
struct stray {
    struct moment moment;
    enum stray_kind kind;
    enum access access;
    uint64_t address, size; /* the address is the first that was out of bounds */
    struct range block;     /* empty for STRAY_FRAME */
    struct range reach;     /* of the whole series */
    uint64_t frame, step;   /* when the latest one's call was entered, and when it was made */
    uint16_t root;          /* the earlier stray that led to it, or itself */
};

/* Both are numbered from 1, and 0 is none. */
struct strays {
    bool has_sanitizer; /* which stops most accesses outside an object */
    VEC(struct object) objects;
    VEC(struct stray) accesses;
    struct map globals; /* an address that the code names, to its object or 0 */
    struct map spoilt;  /* the address of a pointer, to its STRAY_FIELD */
    uint16_t last_on_stack;
};

struct history;

/* Before each run. */
void strays_reset(struct strays *strays, bool has_sanitizer);
void strays_free(struct strays *strays);
/* The series that the thread's last step would continue, with an access through the value
 * `pointer`; or 0. */
uint16_t strays_continued(const struct history *history, uint32_t pointer);

static inline const struct stray *stray_at(const struct strays *strays, uint16_t number)
{
    return &strays->accesses.items[number - 1];
}

/* NULL unless the number is that of one object. */
static inline struct object *object_at(const struct strays *strays, uint32_t number)
{
    return number && number != MIXED_OBJECTS ? &strays->objects.items[number - 1] : NULL;
}

/* The earlier of two strays. */
static inline uint16_t strays_first(uint16_t a, uint16_t b)
{
    return a && (!b || a < b) ? a : b;
}
