/* What the files that word a diagnosis share. For this folder only. */
#pragma once

#include "explain/fields.h"
#include "explain/names.h"

#define LINKS(kind) (1U << LINK_##kind)

struct writer {
    const struct cause *cause;
    const struct crash *crash; /* the fault that the cause is about */
    struct namer namer;
    bytes_t text;
    struct map quoted;          /* the lines that it has quoted */
    const struct link *subject; /* the first that it has given a value of, or NULL */
    bool has_bytes;             /* it has said which bytes of the input matter */
};

/* A value that a diagnosis is about. */
struct subject {
    const struct link *link; /* or NULL */
    struct name name;
};

void writer_free(struct writer *writer);
void subject_free(struct subject *subject);

PRINTF_LIKE(2) void put(struct writer *writer, const char *format, ...);
/* Each writes `before`, and then "file.c:12". A quote adds the line's text, the first time. For
 * code with no line of its own, "at" becomes "near", and nothing is quoted. */
void put_spot(struct writer *writer, const char *before, struct spot spot);
void put_quote(struct writer *writer, const char *before, struct spot spot);
/* Quotes the fault, and the call in the function at fault if that is another. */
void put_fault(struct writer *writer, const char *before);
/* Whether the line only closes a block. A test there is the compiler's, among destructors. */
bool writer_ends_scope(struct writer *writer, struct spot spot);
/* The frame at a place that a function at fault has, or else the innermost. */
struct spot writer_at_fault(const struct writer *writer, place_t place);
/* The frame at a depth of the crash's stack, from 1. Its place is 0 if there is none. */
struct spot writer_stack(const struct writer *writer, unsigned depth);

/* subjects.c: the first link of one of the `kinds` on a side's main line, or NULL. */
const struct link *subjects_first(const struct cause *cause, enum side side, unsigned kinds);
/* Among the links on the main line from `root` back, that which has the best name; or else `root`,
 * which may be NULL. With `keeps_value`, only while their value is that of `root`. */
struct subject subjects_choose(struct writer *writer, const struct link *root, bool keeps_value);
/* "`row` is 4096 at draw.c:212". The subject must have a name. */
void put_subject(struct writer *writer, const struct subject *subject);
/* A sentence on where the value started, if that is known. `noun` stands in for a missing name. */
void put_source(struct writer *writer, const struct subject *subject, const char *noun);

/* A file for each kind of failure, named after it. */
void violation_tell(struct writer *writer);
void bounds_tell(struct writer *writer);
void lifetime_tell(struct writer *writer);
void leak_tell(struct writer *writer);
void limits_tell(struct writer *writer);
void thrown_tell(struct writer *writer);
void sanitizer_tell_uninitialized(struct writer *writer);
void sanitizer_tell_race(struct writer *writer);
/* advice.c: what must change, in words. Writes nothing if the cause does not show that. */
void advice_tell(struct writer *writer);
/* changes.c: the "changes" of a diagnosis. The caller releases them. */
json_t *changes_list(struct writer *writer);
