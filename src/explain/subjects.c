/* Chooses the value that a diagnosis names, and says where it came from. */
#include "base/text.h"
#include "explain/writer.h"

#include <inttypes.h>

enum { NAMED_LINKS = 10, MOST_CHANGES = 3 };
enum { CHANGING_LINKS = LINKS(COMPUTED) | LINKS(WRAPPED) | LINKS(ADDED) };

void subject_free(struct subject *subject)
{
    name_free(&subject->name);
}

const struct link *subjects_first(const struct cause *cause, enum side side, unsigned kinds)
{
    each_link (link, cause)
        if (link->side == side && link->is_main && kinds >> link->kind & 1)
            return link;
    return NULL;
}

/* The first link of one of the `kinds` that went into `user`, or NULL. */
static const struct link *find_source(const struct cause *cause, const struct link *user,
                                      unsigned kinds)
{
    each_link (link, cause)
        if (kinds >> link->kind & 1 && link->is_main && link_feeds(cause, link, user))
            return link;
    return NULL;
}

/* Whether the value of `link` was only moved about until it became that of `user`. */
static bool is_unchanged(const struct cause *cause, const struct link *link,
                         const struct link *user)
{
    if (link->size && user->size && link->value != user->value)
        return false;
    while (link && link != user)
        if ((link = link_user(cause, link)) && CHANGING_LINKS >> link->kind & 1)
            return false;
    return link;
}

/* A helper's names are the same for all its callers, so those of the function at fault say more. */
struct subject subjects_choose(struct writer *writer, const struct link *root, bool keeps_value)
{
    const struct cause *cause = writer->cause;
    struct subject best = {root};
    unsigned tried = 0, changes = 0;
    each_link (link, cause) {
        if (!root || !link->size || link->is_main != root->is_main || link->kind == LINK_SET ||
            !link_feeds(cause, link, root) || (keeps_value && link->value != root->value))
            continue;
        changes += CHANGING_LINKS >> link->kind & 1;
        if (tried++ == NAMED_LINKS || changes > MOST_CHANGES)
            break;
        struct subject subject = {link, names_find(&writer->namer, link)};
        bool is_owners = link->depth >= cause->depth;
        if (subject.name.text && is_owners) {
            subject_free(&best);
            return subject;
        }
        if (subject.name.text && !best.name.text)
            best = subject;
        else
            subject_free(&subject);
    }
    return best;
}

void put_subject(struct writer *writer, const struct subject *subject)
{
    const struct source_variable *variable = &subject->name.variable;
    int64_t value = name_value(&subject->name, subject->link);
    put(writer, "`%s` is ", subject->name.text);
    if (variable->is_pointer)
        put(writer, value ? "an address" : "NULL");
    else
        put(writer, variable->is_signed ? "%" PRId64 : "%" PRIu64, value);
    put_spot(writer, " at ", subject->name.spot);
    writer->subject = writer->subject ?: subject->link;
}

/* Code that copies the input into a buffer, byte by byte, reads no field yet. */
static struct spot find_reader(const struct cause *cause, const struct link *number)
{
    struct spot reader = number->told;
    for (const struct link *link = link_user(cause, number);
         link && number->size == 1 && is_unchanged(cause, number, link);
         link = link_user(cause, link))
        if (link->kind == LINK_STORED && link->count > 1 && link->point.caller &&
            link_user(cause, link) && link->told.place == link->point.place && !link->told.level)
            reader = link_user(cause, link)->told;
    return reader;
}

/* " comes from bytes 12 to 13 of the reproducer, read at header.c:40". False if none feeds it. */
static bool put_bytes(struct writer *writer, const char *name, const struct link *user)
{
    const struct cause *cause = writer->cause;
    struct field field = {0};
    bool has_others = false;
    each_link (read, cause) {
        if (read->kind != LINK_READ || !link_feeds(cause, read, user))
            continue;
        field = field.link ? field : field_around(cause, read);
        has_others |= read->offset - field.offset >= field.length;
    }
    if (!field.link)
        return false;
    bool is_same = is_unchanged(cause, field.link, user);
    put(writer, " %s %s byte%s %u", name, is_same ? "comes from" : "depends on",
        text_plural(field.length), field.offset);
    if (field.length > 1)
        put(writer, " to %u", field.offset + field.length - 1);
    put(writer, " of the reproducer%s, read", has_others && !is_same ? ", among others" : "");
    if (!is_same && field.link->size)
        put(writer, " as %" PRIu64, low_bytes(field.link->value, field.length));
    struct spot reader = find_reader(cause, field.link);
    put_spot(writer, " at ", reader.level ? reader : writer_at_fault(writer, reader.place));
    put(writer, ".");
    return writer->has_bytes = true;
}

void put_source(struct writer *writer, const struct subject *subject, const char *noun)
{
    const struct cause *cause = writer->cause;
    const struct link *user = subject->link;
    AUTO_FREE char *name = subject->name.text ? xformat("`%s`", subject->name.text) : xstrdup(noun);
    if (!user || put_bytes(writer, name, user))
        return;
    const struct link *source = find_source(cause, user, LINKS(UNSET))
                                    ?: find_source(cause, user, LINKS(RETURNED) | LINKS(STORED))
                                           ?: find_source(cause, user, LINKS(SET));
    bool is_same = source && is_unchanged(cause, source, user);
    /* Every counter starts from a constant, and a compiler sets one wherever it likes. */
    if (!source || (source == user && user->kind == LINK_STORED) ||
        (source->kind == LINK_SET && (!is_same || !source->is_nested)))
        return;
    put(writer, " %s %s ", name, is_same ? "comes from" : "depends on");
    put_quote(writer,
              source->kind == LINK_STORED  ? "what is stored at "
              : source->kind == LINK_UNSET ? "memory that no traced code wrote after "
                                           : "the call at ",
              source->told);
    if (cause->refusal && source->kind == LINK_RETURNED &&
        !writer_ends_scope(writer, (struct spot){cause->refusal}))
        put_quote(writer, ", which gives it after the test at ", (struct spot){cause->refusal});
    put(writer, ".");
}
