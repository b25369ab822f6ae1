#include "report/account.h"

#include "base/file.h"
#include "base/text.h"
#include "report/format.h"
#include "report/patches.h"

#include <ctype.h>

char *account_share(size_t part, size_t tried)
{
    if (part == tried && tried <= 2)
        return xstrdup(tried == 2 ? "both inputs tried" : "the one input tried");
    if (part == tried)
        return xformat("all %zu inputs tried", tried);
    if (!part && tried > 1)
        return xformat("none of the %zu inputs tried", tried);
    return xformat("%zu of the %zu input%s tried", part, tried, text_plural(tried));
}

/* The store keeps clauses, with no capital and no full stop. NULL for an empty one. */
static json_t *sentence_of(const char *clause)
{
    if (!clause || !*clause)
        return NULL;
    int first = text_starts(clause, "igor ") ? *clause : toupper((uint8_t)*clause);
    return json_sprintf("%c%s.", first, clause + 1);
}

static json_t *describe_guard(const json_t *guard)
{
    const json_t *frame = json_object_get(guard, "frame");
    AUTO_FREE char *stopped =
        account_share(member_count(guard, "stopped"), member_count(guard, "inputs"));
    size_t passing = member_count(guard, "passing"), line = member_count(frame, "line");
    bytes_t text = {0};
    text_append(&text, "In %s", frame_function(frame));
    if (line)
        text_append(&text, " (%s%s:%zu)", member_flag(guard, "after") ? "after " : "",
                    path_name(document_string(frame, "file")), line);
    text_append(&text,
                ", the condition below held before the fault in %s, and in none of %zu passing "
                "input%s (%zu got that far). %sA check for it is a lead, not a reviewed fix.",
                stopped, passing, text_plural(passing), member_count(guard, "passing_reached"),
                member_flag(guard, "learnt")
                    ? "Its limit comes from those runs, and not from the program. "
                    : "");
    AUTO_FREE char *whole = text_finish(&text);
    return json_pack("{ss ss}", "text", whole, "code", document_string(guard, "condition"));
}

static json_t *list_tests(const struct report *report, const json_t *group)
{
    const json_t *evidence = json_object_get(group, "evidence"),
                 *guard = json_object_get(group, "guard"),
                 *confirmed = json_object_get(json_object_get(group, "reproducer"), "confirmed");
    const char *advice = document_string(json_object_get(group, "diagnosis"), "advice");
    json_t *tests = json_array(), *trial = sentence_of(document_string(evidence, "trial"));
    AUTO_FREE char *patch = patches_describe(report, group);
    if (patch)
        json_array_append_new(tests, json_pack("{so}", "text", document_text(patch)));
    if (trial)
        json_array_append_new(tests, json_pack("{so}", "text", trial));
    if (json_is_object(json_object_get(guard, "frame")))
        json_array_append_new(tests, describe_guard(guard));
    else if (*advice && !patch)
        json_array_append_new(
            tests,
            json_pack("{so}", "text",
                      json_sprintf("Not tested: %c%s", tolower((uint8_t)*advice), advice + 1)));
    if (json_is_boolean(confirmed))
        json_array_append_new(
            tests, json_pack("{ss}", "text",
                             json_is_true(confirmed)
                                 ? "The reproducer also fails on the untouched binary."
                                 : "Unconfirmed: the reproducer has not failed on the untouched "
                                   "binary."));
    if (json_is_null(json_object_get(evidence, "trial")))
        json_array_append_new(tests, json_pack("{ss}", "text", "No trial fix was run."));
    return tests;
}

/* NULL for a single input, which is one bug whatever was tested. A level rests on trials, unless
 * the evidence gives another basis. */
static json_t *describe_confidence(const json_t *group)
{
    const json_t *evidence = json_object_get(group, "evidence");
    const char *level = document_string(evidence, "confidence"),
               *reason = json_string_value(json_object_get(evidence, "basis"));
    if (!*level || member_count(group, "input_count") == 1)
        return NULL;
    const char *cured = strstr(document_string(evidence, "reason"), " cured ");
    if (!reason && cured && !strcmp(level, "high"))
        return json_sprintf("Confidence is high: one trial fix%s.", cured);
    if (!reason)
        reason = !strcmp(level, "high")     ? "one trial fix cured every input tried"
                 : !strcmp(level, "medium") ? "no trial has shown that one fix cures them all"
                                            : "the group may hold several bugs";
    return json_sprintf("Confidence is %s%s%s.", level, *reason ? ": " : "", reason);
}

static json_t *list_reasons(const json_t *group)
{
    const json_t *evidence = json_object_get(group, "evidence");
    json_t *reasons = json_array();
    AUTO_FREE char *join = patches_explain_join(group);
    if (join)
        json_array_append_new(reasons, json_string(join));
    size_t index;
    const json_t *clause;
    json_array_foreach (json_object_get(evidence, "shared"), index, clause)
        json_array_append_new(reasons, sentence_of(json_string_value(clause)));
    return reasons;
}

/* A group that has been merged since is left out: what was said of it may no longer hold. */
static json_t *list_nearest(const struct report *report, const json_t *evidence)
{
    json_t *nearest = json_array();
    size_t index;
    const json_t *related;
    json_array_foreach (json_object_get(evidence, "related"), index, related) {
        const char *id = document_string(related, "id");
        json_t *other = NULL;
        error_destroy(report_find_group(report, id, &other));
        if (other && !strcmp(document_string(other, "id"), id))
            json_array_append_new(nearest,
                                  json_pack("{ss ss so*}", "id", id, "title",
                                            document_string(other, "title"), "text",
                                            sentence_of(document_string(related, "difference"))));
    }
    return nearest;
}

json_t *account_of(const struct report *report, const json_t *group)
{
    const json_t *evidence = json_object_get(group, "evidence");
    return json_pack("{so so* so so}", "tested", list_tests(report, group), "confidence",
                     describe_confidence(group), "why", list_reasons(group), "nearest",
                     list_nearest(report, evidence));
}
