/* The table that a triage ends with. */
#include "base/text.h"
#include "base/file.h"
#include "report/format.h"
#include "report/patches.h"

enum column { GROUP, INPUTS, KIND, PLACE, REPRODUCER, MARKS, HARNESSES, COLUMN_COUNT };
enum { ERRORS_SHOWN = 5, MAX_WIDTH = 64 /* a longer cell shifts only its own row */ };

static const char *const HEADER[COLUMN_COUNT] = {"GROUP",      "INPUTS", "KIND",     "WHERE",
                                                 "REPRODUCER", "STATUS", "HARNESSES"};

static int width_of(const char *text)
{
    AUTO_FREE char *inert = text_line(text);
    int width = 0;
    for (const char *at = inert; *at; at++)
        width += (*at & 0xc0) != 0x80;
    return width;
}

static char *list_harnesses(const json_t *group)
{
    bytes_t text = {0};
    size_t index;
    const json_t *part;
    json_array_foreach (json_object_get(group, "harnesses"), index, part)
        text_append(&text, "%s%s%s", index ? ", " : "", document_string(part, "name"),
                    strcmp(group_state(part), "fixed") ? "" : " (fixed)");
    return text_finish(&text);
}

static void add_cells(const struct report *report, const json_t *group, strings_t *cells)
{
    vec_push(cells, xstrdup(document_string(group, "id")));
    vec_push(cells, xformat("%6zu", member_count(group, "input_count")));
    vec_push(cells, group_kind(group));
    vec_push(cells, group_place(group));
    vec_push(cells, group_file(report, group, "path") ?: xstrdup("-"));
    vec_push(cells, group_marks(group));
    vec_push(cells, list_harnesses(group));
}

static enum style style_of_cell(const json_t *group, enum column column)
{
    if (!group || member_flag(group, "ignored") || !strcmp(group_state(group), "fixed"))
        return STYLE_DIM;
    const enum style styles[COLUMN_COUNT] = {
        [GROUP] = STYLE_CYAN, [KIND] = style_of_severity(group), [MARKS] = STYLE_BOLD};
    return styles[column];
}

/* `group` is NULL for the header. */
static void print_row(FILE *out, const json_t *group, char *const *cells, const int *widths)
{
    int gap = 0;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (*cells[column]) {
            fprintf(out, "%*s", gap, "");
            styled_print(out, style_of_cell(group, column), "%s", cells[column]);
            gap = 0;
        }
        int padding = widths[column] - width_of(cells[column]);
        gap += MAX(padding, 0) + 2;
    }
    fputc('\n', out);
}

static void print_table(FILE *out, const struct report *report, const json_t *bugs)
{
    AUTO(strings_free) strings_t cells = {0};
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        vec_push(&cells,
                 xstrdup(column != HARNESSES || json_object_get(report->summary, "harnesses")
                             ? HEADER[column]
                             : ""));
    size_t index;
    const json_t *group;
    json_array_foreach (bugs, index, group)
        add_cells(report, group, &cells);

    int widths[COLUMN_COUNT] = {0};
    for (size_t i = 0; i < cells.count; i++) {
        int width = width_of(cells.items[i]);
        widths[i % COLUMN_COUNT] = MAX(widths[i % COLUMN_COUNT], MIN(width, MAX_WIDTH));
    }
    print_row(out, NULL, cells.items, widths);
    json_array_foreach (bugs, index, group) {
        if (index && index == json_array_size(report->groups))
            fputc('\n', out);
        print_row(out, group, cells.items + (index + 1) * COLUMN_COUNT, widths);
    }
    fputc('\n', out);
}

static void print_diagnoses(FILE *out, const struct report *report)
{
    enum { INDENT = 2 };
    size_t index;
    const json_t *group;
    json_array_foreach (report->groups, index, group) {
        AUTO_FREE char *text =
            text_line(document_string(json_object_get(group, "diagnosis"), "text"));
        if (!*text || member_flag(group, "ignored"))
            continue;
        styled_print(out, STYLE_CYAN, "%s", document_string(group, "id"));
        styled_line(out, STYLE_BOLD, "  %s", document_string(group, "title"));
        format_wrapped(out, fprintf(out, "%*s", INDENT, ""), text);
        AUTO_FREE char *patch = patches_describe(report, group), *inert = text_line(patch ?: "");
        if (patch)
            format_wrapped(out, fprintf(out, "%*s", INDENT, ""), inert);
        fputc('\n', out);
    }
}

static void print_errors(FILE *out, const struct report *report)
{
    size_t count = 0;
    vec_each (row, &report->rows) {
        if (row->outcome != OUTCOME_ERROR)
            continue;
        if (!count)
            styled_line(out, STYLE_BOLD, "Could not run:");
        if (count++ < ERRORS_SHOWN)
            styled_line(out, STYLE_PLAIN, "  %s: %s", row->path, row->problem ?: "cause unknown");
    }
    if (count > ERRORS_SHOWN)
        fprintf(out, "  and %zu more; --format json lists them all\n", count - ERRORS_SHOWN);
}

static void print_side_findings(FILE *out, const struct report *report)
{
    size_t index;
    const json_t *finding;
    json_array_foreach (json_object_get(report->summary, "side_findings"), index, finding) {
        const json_t *frame = json_object_get(finding, "frame");
        AUTO_FREE char *position = frame_position(report, frame);
        AUTO_FREE char *path = path_join(report->folder, document_string(finding, "path"));
        if (!index) {
            fputc('\n', out);
            styled_line(out, STYLE_BOLD, "Other crashes, met while mutating the inputs:");
        }
        styled_line(out, STYLE_PLAIN, "  %s in %s%s%s  %s", document_string(finding, "kind"),
                    frame_function(frame), *position ? " " : "", position, path);
    }
}

static void print_hint(FILE *out, const struct report *report, const json_t *group)
{
    AUTO_FREE char *folder = text_shell_word(report->folder);
    AUTO_FREE char *option = strcmp(folder, "igor-out") ? xformat("-o %s ", folder) : xstrdup("");
    AUTO_FREE char *page = path_join(report->folder, "report.html");
    fputc('\n', out);
    styled_line(out, STYLE_PLAIN, "One bug in full:  igor show %s%s", option,
                document_string(group, "id"));
    styled_line(out, STYLE_PLAIN, "In a browser:     %s", page);
}

void report_text(FILE *out, const struct report *report)
{
    AUTO_JSON json_t *bugs = format_all_bugs(report);
    if (json_array_size(bugs))
        print_table(out, report, bugs);
    print_diagnoses(out, report);
    AUTO_FREE char *total = format_total(report), *news = format_news(report);
    styled_line(out, STYLE_BOLD, "%s", total);
    if (*news)
        styled_line(out, STYLE_BOLD, "%s", news);
    print_errors(out, report);
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(report->summary, "notes"), index, note)
        styled_line(out, STYLE_PLAIN, "Note: %s", json_string_value(note) ?: "");
    const char *warning = format_warning(report);
    if (warning)
        styled_line(out, STYLE_YELLOW, "%s", warning);
    print_side_findings(out, report);
    if (json_array_size(bugs))
        print_hint(out, report, json_array_get(bugs, 0));
}
