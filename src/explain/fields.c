#include "explain/fields.h"

#include "history/history.h"

enum { MAX_FIELD = 8 };

const struct link *link_user(const struct cause *cause, const struct link *link)
{
    return link->user < link - cause->links ? &cause->links[link->user] : NULL;
}

bool link_feeds(const struct cause *cause, const struct link *link, const struct link *user)
{
    while (link && link != user)
        link = link_user(cause, link);
    return link;
}

static const struct link *first_arithmetic(const struct cause *cause, const struct link *link)
{
    while (link && link->kind != LINK_COMPUTED)
        link = link_user(cause, link);
    return link;
}

/* Whether the reads that feed `whole` lie side by side, and spell its value in either order. Two
 * that meet with neither shifted are two numbers, even if a zero among them hides that. */
static bool is_spelt(const struct cause *cause, const struct link *whole, struct field *ret)
{
    const struct link *end = cause->links + cause->link_count;
    AUTO(map_free) struct map meetings = {0};
    uint64_t start = UINT64_MAX, stop = 0, little = 0, big = 0, covered = 0;
    for (const struct link *read = whole; read < end; read++)
        if (read->kind == LINK_READ && link_feeds(cause, read, whole)) {
            start = MIN(start, read->offset);
            stop = MAX(stop, (uint64_t)read->offset + read->size);
        }
    if (stop <= start || stop - start > MIN(whole->size, MAX_FIELD))
        return false;
    for (const struct link *read = whole; read < end; read++)
        if (read->kind == LINK_READ && read->size && link_feeds(cause, read, whole)) {
            if (!map_add(&meetings, (uintptr_t)first_arithmetic(cause, read)))
                return false;
            uint64_t bits = low_bytes(read->value, read->size);
            little |= bits << 8 * (read->offset - start);
            covered |= low_bytes(UINT64_MAX, read->size) << 8 * (read->offset - start);
        }
    for (uint64_t i = 0; i < stop - start; i++)
        big = big << 8 | (little >> 8 * i & 0xff);
    uint64_t value = low_bytes(whole->value, whole->size);
    *ret = (struct field){start, stop - start, whole};
    return covered == low_bytes(UINT64_MAX, ret->length) && (value == little || value == big);
}

struct field field_around(const struct cause *cause, const struct link *read)
{
    struct field field = {read->offset, MAX(read->size, 1), read}, wider;
    /* Once a routine has returned a number, what follows is arithmetic on it. */
    for (const struct link *user = link_user(cause, read); user; user = link_user(cause, user)) {
        if (user->kind == LINK_RETURNED && field.length > 1)
            break;
        if (user->kind == LINK_COMPUTED && is_spelt(cause, user, &wider) &&
            (wider.length > field.length ||
             (wider.length == field.length && user->value != field.link->value)))
            field = wider;
    }
    return field;
}
