/* The numbers of the input that feed a cause's values. */
#pragma once

#include "violation/cause.h"

/* Bytes that the program read as one number, at once or piece by piece. */
struct field {
    uint32_t offset, length;
    const struct link *link; /* the first to hold all of it */
};

/* Whether `link` is `user`, or went into it. */
bool link_feeds(const struct cause *cause, const struct link *link, const struct link *user);
/* The link that `link` went into, or NULL. */
const struct link *link_user(const struct cause *cause, const struct link *link);
/* The field that a LINK_READ is a part of. */
struct field field_around(const struct cause *cause, const struct link *read);
