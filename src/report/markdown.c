/* Backslashes do not stop a tracker from turning "@name", "#12" or an address into a link, but
 * code spans do. So every word that is not plainly a word goes into one, which suits symbols and
 * paths anyway. */
#include "report/markdown.h"

#include "base/file.h"
#include "base/text.h"
#include "report/format.h"
#include "report/outline.h"

#include <ctype.h>

enum { MIN_FENCE = 3 };

static size_t longest_backticks(const char *text)
{
    size_t longest = 0;
    for (size_t run = 0; *text; text++) {
        run = *text == '`' ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    return longest;
}

static void put_backticks(FILE *out, size_t count)
{
    while (count--)
        fputc('`', out);
}

static bool is_plain(const char *word)
{
    for (const char *at = word; *at; at++) {
        bool joins = at > word && (*at == '-' || (*at == '.' && isdigit((uint8_t)at[1])));
        if (!isalnum((uint8_t)*at) && !strchr("()%,'", *at) && !joins)
            return false;
    }
    return true;
}

static void put_word(FILE *out, const char *text, size_t length)
{
    size_t core = length;
    while (core && strchr(".,:;", text[core - 1]))
        core--;
    AUTO_FREE char *word = xmemdup(text, core);
    size_t backticks = longest_backticks(word), fence = is_plain(word) ? 0 : backticks + 1;
    put_backticks(out, fence);
    fprintf(out, backticks ? " %s " : "%s", word);
    put_backticks(out, fence);
    fwrite(text + core, 1, length - core, out);
}

/* Writes what a diagnosis quotes, such as "(`p[i] = 0;`).", and returns its length; or 0. */
static size_t put_quotation(FILE *out, const char *text)
{
    const char *start = text + (*text == '('), *end = *start == '`' ? strchr(start + 1, '`') : NULL;
    if (!end || end == start + 1)
        return 0;
    end += 1 + strspn(end + 1, ").,:;");
    if (*end && *end != ' ')
        return 0;
    fwrite(text, 1, end - text, out);
    return end - text;
}

/* A pipe ends a table's cell even within a code span, so there it is kept out of them. */
static void put_prose(FILE *out, const char *text, bool is_cell)
{
    AUTO_FREE char *inert = text_line(text);
    for (const char *at = inert + strspn(inert, " "); *at;) {
        size_t quoted = is_cell ? 0 : put_quotation(out, at), length = quoted ?: strcspn(at, " |");
        if (length && !quoted)
            put_word(out, at, length);
        else if (!length)
            fputs(*at == '|' ? "&#124;" : " ", out);
        at += MAX(length, 1);
    }
}

static void put_line(FILE *out, const char *markup, const char *text)
{
    fputs(markup, out);
    put_prose(out, text, false);
    fputc('\n', out);
}

/* Writes the preformatted lines from `first` on, and returns the last of them. */
static struct line *put_code_block(FILE *out, struct line *first, const struct line *end)
{
    bytes_t lines = {0};
    struct line *after = first;
    for (; after < end && after->kind >= LINE_CODE; after++)
        text_append(&lines, "%s\n", after->text);
    AUTO_FREE char *text = text_finish(&lines);
    markdown_put_code(out, "text", text);
    return after - 1;
}

void markdown_put_code(FILE *out, const char *language, const char *text)
{
    size_t backticks = longest_backticks(text), fence = MAX(MIN_FENCE, backticks + 1);
    put_backticks(out, fence);
    fprintf(out, "%s\n%s%s", language, text, *text && strchr(text, 0)[-1] != '\n' ? "\n" : "");
    put_backticks(out, fence);
    fputc('\n', out);
}

static bool is_item(enum line_kind kind)
{
    return kind == LINE_FACT || kind == LINE_POINT;
}

/* Takes `taken`. */
static void put_group(FILE *out, const json_t *group, outline_t taken)
{
    AUTO_FREE char *title =
        xformat("%s: %s", document_string(group, "id"), document_string(group, "title"));
    put_line(out, "## ", title);
    AUTO(outline_free) outline_t outline = taken;
    vec_each (line, &outline) {
        if (line == outline.items || !is_item(line->kind) || !is_item(line[-1].kind))
            fputc('\n', out);
        if (line->kind >= LINE_CODE) {
            line = put_code_block(out, line, outline.items + outline.count);
        } else if (line->kind == LINE_HEADING) {
            fprintf(out, "### %s\n", line->text);
        } else if (line->kind == LINE_FACT) {
            fprintf(out, "- **%s:**", line->label);
            put_line(out, " ", line->text);
        } else {
            put_line(out, line->kind == LINE_POINT ? "- " : "", line->text);
        }
    }
}

static void put_warning(FILE *out, const struct report *report)
{
    const char *warning = format_warning(report);
    if (warning)
        put_line(out, "\n> ", warning);
}

void report_show_markdown(FILE *out, const struct report *report, const json_t *group)
{
    put_group(out, group, outline_brief(report, group));
    put_warning(out, report);
}

static void put_table_row(FILE *out, const json_t *group)
{
    AUTO_FREE char *inputs = xformat("%zu", member_count(group, "input_count"));
    AUTO_FREE char *kind = group_kind(group);
    AUTO_FREE char *place = group_place(group);
    AUTO_FREE char *marks = group_marks(group);
    const char *severity = document_string(json_object_get(group, "severity"), "level");
    const char *cells[] = {document_string(group, "id"), inputs, severity, kind, place, marks};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        fputs(i ? " | " : "| ", out);
        put_prose(out, cells[i], true);
    }
    fputs(" |\n", out);
}

static void put_side_findings(FILE *out, const struct report *report)
{
    size_t index;
    const json_t *finding;
    json_array_foreach (json_object_get(report->summary, "side_findings"), index, finding) {
        AUTO_FREE char *path = path_join(report->folder, document_string(finding, "path"));
        AUTO_FREE char *text = xformat("%s in %s: %s", document_string(finding, "kind"),
                                       frame_function(json_object_get(finding, "frame")), path);
        if (!index)
            fputs("\n## Other crashes, met while mutating the inputs\n\n", out);
        put_line(out, "- ", text);
    }
}

void report_markdown(FILE *out, const struct report *report)
{
    AUTO_FREE char *total = format_total(report), *news = format_news(report);
    AUTO_JSON json_t *bugs = format_all_bugs(report);
    put_line(out, "# Crashes of ", document_string(report->summary, "command"));
    put_line(out, "\n", total);
    if (*news)
        put_line(out, "\n", news);
    put_warning(out, report);
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(report->summary, "notes"), index, note)
        put_line(out, "\nNote: ", json_string_value(note) ?: "");
    if (json_array_size(bugs))
        fputs(
            "\n| Group | Inputs | Severity | Kind | Where | Status |\n|---|--:|---|---|---|---|\n",
            out);
    const json_t *group;
    json_array_foreach (bugs, index, group)
        put_table_row(out, group);
    json_array_foreach (bugs, index, group) {
        fputc('\n', out);
        put_group(out, group, outline_of(report, group));
    }
    put_side_findings(out, report);
}
