#include "report/joins.h"

#include "report/format.h"

/* The strongest first. triage/witnesses.c makes the keys. */
static const struct {
    const char *name, *text;
} WITNESSES[] = {
    {"violation", "the same thing went wrong first, at one place in the source"},
    {"cure", "one trial fix, at one place in the source, cured the crashes of each"},
    {"cycle", "they recurse through the same calls"},
    {"origin", "the crashes of each call for the same change, at one place in the source"},
    {"cause", "the same fault comes about on the same source lines"},
    {"decision", "'igor group merge' joined them"},
};

const char *joins_explain(const char *witness)
{
    for (size_t i = 0; i < COUNT_OF(WITNESSES); i++)
        if (!strcmp(witness, WITNESSES[i].name))
            return WITNESSES[i].text;
    return NULL;
}

const char *joins_bug(const json_t *roster, const char *id)
{
    return json_string_value(json_object_get(json_object_get(roster, id), "bug")) ?: id;
}

bool joins_link(json_t *roster, const char *a, const char *b, const char *witness)
{
    AUTO_FREE char *ours = xstrdup(joins_bug(roster, a)), *theirs = xstrdup(joins_bug(roster, b));
    if (!strcmp(ours, theirs) || !json_object_get(roster, a) || !json_object_get(roster, b))
        return false;
    const char *id, *first = NULL;
    json_t *entry;
    json_object_foreach (roster, id, entry) {
        const char *bug = document_string(entry, "bug");
        if (strcmp(bug, ours) != 0 && strcmp(bug, theirs) != 0)
            continue;
        first = first ?: id;
        if (witness && !strcmp(id, bug) && id != first)
            json_object_set_new(entry, "witness", json_string(witness));
        json_object_set_new(entry, "bug", json_string(first));
    }
    return true;
}

void joins_part(json_t *roster, const char *id)
{
    AUTO_FREE char *bug = xstrdup(joins_bug(roster, id));
    json_t *entry;
    json_object_foreach (roster, id, entry)
        if (!strcmp(document_string(entry, "bug"), bug))
            json_object_update_new(entry,
                                   json_pack("{ss sn sb}", "bug", id, "witness", "apart", 1));
}

static json_t *keys_of(const json_t *group, const char *kind)
{
    return json_object_get(json_object_get(group, "witnesses"), kind);
}

/* One line may hold two bugs, which checks at different places cure. */
static bool need_other_checks(const json_t *a, const json_t *b)
{
    json_t *ours = keys_of(a, "checks"), *theirs = keys_of(b, "checks"), *value;
    const char *key;
    json_object_foreach (ours, key, value)
        if (json_object_get(theirs, key))
            return false;
    return json_object_size(ours) && json_object_size(theirs);
}

/* Whether some harness has a group in each of two bugs. It saw both, and did not join them. */
static bool are_told_apart(const json_t *roster, const json_t *groups, const json_t *a,
                           const json_t *b)
{
    const char *bugs[] = {joins_bug(roster, document_string(a, "id")),
                          joins_bug(roster, document_string(b, "id"))};
    AUTO_JSON json_t *harnesses = json_object();
    size_t index;
    const json_t *group;
    for (size_t side = 0; side < COUNT_OF(bugs); side++)
        json_array_foreach (groups, index, group) {
            const char *harness = document_string(group, "harness");
            if (strcmp(joins_bug(roster, document_string(group, "id")), bugs[side]) != 0)
                continue;
            if (!side)
                json_object_set(harnesses, harness, json_true());
            else if (json_object_get(harnesses, harness))
                return true;
        }
    return false;
}

/* A key that two groups of one harness have did not join them there, so it joins nothing. */
static void join_holders(json_t *roster, const json_t *groups, const json_t *holders,
                         const char *kind)
{
    AUTO_JSON json_t *harnesses = json_object();
    size_t index;
    const json_t *group, *first = json_array_get(holders, 0);
    json_array_foreach (holders, index, group)
        json_object_set(harnesses, document_string(group, "harness"), json_true());
    if (json_object_size(harnesses) < json_array_size(holders))
        return;
    for (size_t i = 0; !strcmp(kind, "cause") && i < json_array_size(holders); i++)
        json_array_foreach (holders, index, group)
            if (need_other_checks(json_array_get(holders, i), group))
                return;
    json_array_foreach (holders, index, group)
        if (index && !are_told_apart(roster, groups, first, group))
            joins_link(roster, document_string(first, "id"), document_string(group, "id"), kind);
}

/* A fixed bug's lines are those of older sources. */
static bool may_join(const json_t *roster, const json_t *group)
{
    return strcmp(group_state(group), "fixed") != 0 &&
           !member_flag(json_object_get(roster, document_string(group, "id")), "apart");
}

static void join_by(json_t *roster, const json_t *groups, const char *kind)
{
    AUTO_JSON json_t *holders = json_object();
    size_t index;
    const char *key;
    json_t *group, *value;
    json_array_foreach (groups, index, group) {
        json_t *keys = may_join(roster, group) ? keys_of(group, kind) : NULL;
        json_object_foreach (keys, key, value) {
            if (!json_object_get(holders, key))
                json_object_set_new(holders, key, json_array());
            json_array_append(json_object_get(holders, key), group);
        }
    }
    json_object_foreach (holders, key, value)
        join_holders(roster, groups, value, kind);
}

void joins_update(json_t *roster, const json_t *groups)
{
    size_t index;
    const json_t *group;
    json_array_foreach (groups, index, group) {
        const char *id = document_string(group, "id");
        const json_t *aliases = json_object_get(group, "aliases");
        if (!json_object_get(roster, id))
            json_object_set_new(
                roster, id,
                json_pack("{ss ss}", "harness", document_string(group, "harness"), "bug", id));
        for (size_t i = 0; i < json_array_size(aliases); i++)
            joins_link(roster, id, json_string_value(json_array_get(aliases, i)) ?: "", NULL);
    }
    for (size_t i = 0; i < COUNT_OF(WITNESSES); i++)
        join_by(roster, groups, WITNESSES[i].name);
}
