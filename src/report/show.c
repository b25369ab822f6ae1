/* One bug in full, for a terminal. */
#include "report/format.h"
#include "report/outline.h"

enum { INDENT = 2, LABEL_WIDTH = 13 };

static void print_line(FILE *out, const struct line *line)
{
    switch (line->kind) {
    case LINE_HEADING:
        fputc('\n', out);
        styled_line(out, STYLE_BOLD, "%s", line->text);
        break;
    case LINE_FACT:
        styled_print(out, STYLE_DIM, "%*s%-*s", INDENT, "", LABEL_WIDTH, line->label);
        format_wrapped(out, INDENT + LABEL_WIDTH, line->text);
        break;
    case LINE_PROSE:
    case LINE_POINT:
        format_wrapped(out, fprintf(out, "%*s%s", INDENT, "", line->kind == LINE_POINT ? "- " : ""),
                       line->text);
        break;
    case LINE_CODE:
        styled_line(out, STYLE_PLAIN, "%*s%s", INDENT, "", line->text);
        break;
    case LINE_SOURCE:
    case LINE_MARKS:
        styled_line(out, line->kind == LINE_MARKS ? STYLE_RED : STYLE_DIM, "%*s%s", INDENT, "",
                    line->text);
        break;
    }
}

void report_show(FILE *out, const struct report *report, const json_t *group)
{
    styled_print(out, STYLE_CYAN, "%s", document_string(group, "id"));
    styled_line(out, STYLE_BOLD, "  %s", document_string(group, "title"));
    const char *warning = format_warning(report);
    if (warning)
        styled_line(out, STYLE_YELLOW, "%s", warning);
    fputc('\n', out);
    AUTO(outline_free) outline_t outline = outline_of(report, group);
    vec_each (line, &outline) {
        if (line != outline.items && line[-1].kind == LINE_PROSE && line->kind != LINE_HEADING)
            fputc('\n', out);
        print_line(out, line);
    }
}
