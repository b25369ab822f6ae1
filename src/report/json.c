/* The lists of inputs can be huge, so they are written an item at a time, never built. */
#include "report/json.h"

#include "base/text.h"
#include "report/format.h"

/* Rises when a member goes or changes its meaning. */
enum { FORMAT_VERSION = 1 };

typedef VEC(const struct row *) row_list_t;

/* Writes each member on a line, and a comma after it. */
static void put_members(FILE *out, int indent, json_t *object)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        AUTO_JSON json_t *key = json_string(name);
        fprintf(out, "%*s", indent, "");
        format_json(out, key, 0);
        fputs(": ", out);
        format_json(out, value, 0);
        fputs(",\n", out);
    }
}

static void begin_item(FILE *out, int indent, size_t index)
{
    fprintf(out, "%s\n%*s", index ? "," : "", indent, "");
}

static int compare_by_group(const void *a, const void *b)
{
    const struct row *x = *(const struct row *const *)a, *y = *(const struct row *const *)b;
    return strcmp(x->bug.text, y->bug.text) ?: COMPARE(x, y);
}

static row_list_t sort_by_group(const rows_t *rows)
{
    row_list_t sorted = {0};
    vec_each (row, rows)
        vec_push(&sorted, row);
    vec_sort(&sorted, compare_by_group);
    return sorted;
}

static size_t find_first(const row_list_t *sorted, const char *id)
{
    size_t low = 0;
    for (size_t high = sorted->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(sorted->items[middle]->bug.text, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void put_group_members(FILE *out, int indent, const struct report *report,
                              const json_t *group, const row_list_t *sorted)
{
    AUTO_JSON json_t *shown = group_with_paths(report, group);
    put_members(out, indent, shown);
    fprintf(out, "%*s\"inputs\": [", indent, "");
    const char *id = document_string(group, "id");
    size_t first = find_first(sorted, id);
    for (size_t i = first; i < sorted->count && !strcmp(sorted->items[i]->bug.text, id); i++) {
        AUTO_JSON json_t *path = format_json_string(sorted->items[i]->path);
        begin_item(out, indent + 2, i - first);
        format_json(out, path, 0);
    }
    fprintf(out, "\n%*s]\n", indent, "");
}

static json_t *hex_string(const char *text)
{
    bytes_t digits = {0};
    for (; *text; text++)
        text_append(&digits, "%02x", (uint8_t)*text);
    AUTO_FREE char *hex = text_finish(&digits);
    return json_string(hex);
}

static json_t *describe_row(const struct row *row)
{
    json_t *path = format_json_string(row->path);
    bool is_exact = !strcmp(json_string_value(path), row->path);
    return json_pack("{so ss* so* ss? ss so* so*}", "path", path, "harness", row->harness,
                     "path_hex", is_exact ? NULL : hex_string(row->path), "group",
                     *row->bug.text ? row->bug.text : NULL, "outcome", outcome_name(row->outcome),
                     "rate", row->outcome == OUTCOME_FLAKY ? json_real(row->rate) : NULL, "problem",
                     row->problem ? format_json_string(row->problem) : NULL);
}

static void put_groups(FILE *out, const char *name, const struct report *report,
                       const json_t *groups, const row_list_t *sorted)
{
    fprintf(out, "  \"%s\": [", name);
    size_t index;
    const json_t *group;
    json_array_foreach (groups, index, group) {
        begin_item(out, 4, index);
        fputs("{\n", out);
        put_group_members(out, 6, report, group, sorted);
        fputs("    }", out);
    }
    fputs("\n  ],\n", out);
}

void report_json(FILE *out, const struct report *report)
{
    AUTO_JSON json_t *summary = summary_with_paths(report);
    AUTO_VEC row_list_t sorted = sort_by_group(&report->rows);
    fprintf(out, "{\n  \"version\": %d,\n", FORMAT_VERSION);
    json_object_del(summary, "fixed"); /* a count, whose name the list takes */
    put_members(out, 2, summary);
    put_groups(out, "groups", report, report->groups, &sorted);
    put_groups(out, "unproven", report, report->unproven, &sorted);
    put_groups(out, "fixed", report, report->fixed, &sorted);
    fputs("  \"inputs\": [", out);
    for (size_t i = 0; i < report->rows.count; i++) {
        AUTO_JSON json_t *row = describe_row(&report->rows.items[i]);
        begin_item(out, 4, i);
        format_json(out, row, 0);
    }
    fputs("\n  ]\n}\n", out);
}

void report_show_json(FILE *out, const struct report *report, const json_t *group)
{
    AUTO_VEC row_list_t sorted = sort_by_group(&report->rows);
    fprintf(out, "{\n  \"version\": %d,\n", FORMAT_VERSION);
    put_group_members(out, 2, report, group, &sorted);
    fputs("}\n", out);
}
