/* The page is html/page.html with its style, script and data filled in. The script draws all the
 * rest, so no text of the target is ever parsed as markup. */
#include "base/hash.h"
#include "base/text.h"
#include "report/format.h"

#include <inttypes.h>

/* The page counts every input but lists only so many, which keeps it small and quick. */
enum { PATHS_PER_GROUP = 200, PATHS_PER_OUTCOME = 2000 };

#define EMBED(name, file) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" SOURCE_DIR "/report/html/" file "\"\n" \
            ".byte 0\n.popsection"); \
    extern const char(name)[]

EMBED(page_html, "page.html");
EMBED(page_css, "page.css");
EMBED(page_js, "page.js");
EMBED(figures_js, "figures.js");

static json_t *inert_string(const char *text)
{
    AUTO_FREE char *inert = text_line(text);
    return json_string(inert);
}

/* {count, listed: [{path, problem}]} under each group's id, and each outcome without a group. */
static json_t *list_inputs(const struct report *report)
{
    json_t *lists = json_object();
    vec_each (row, &report->rows) {
        const char *name = *row->bug.text ? row->bug.text : outcome_name(row->outcome);
        if (!json_object_get(lists, name))
            json_object_set_new(lists, name, json_pack("{si s[]}", "count", 0, "listed"));
        json_t *list = json_object_get(lists, name), *count = json_object_get(list, "count");
        json_integer_set(count, json_integer_value(count) + 1);
        if (json_integer_value(count) <= (*row->bug.text ? PATHS_PER_GROUP : PATHS_PER_OUTCOME))
            json_array_append_new(json_object_get(list, "listed"),
                                  json_pack("{so so*}", "path", inert_string(row->path), "problem",
                                            row->problem ? inert_string(row->problem) : NULL));
    }
    return lists;
}

static json_t *list_bugs(const struct report *report, const json_t *bugs)
{
    json_t *list = json_array();
    size_t index;
    const json_t *group;
    json_array_foreach (bugs, index, group) {
        AUTO_FREE char *marks = group_marks(group);
        json_t *shown = group_with_paths(report, group);
        json_object_update_new(
            shown, json_pack("{ss ss*}", "marks", marks, "caveat", group_caveat(group)));
        json_array_append_new(list, shown);
    }
    return list;
}

static json_t *gather_data(const struct report *report)
{
    AUTO_FREE char *news = format_news(report);
    return json_pack("{so ss? ss so so so so}", "summary", summary_with_paths(report), "warning",
                     format_warning(report), "news", news, "groups",
                     list_bugs(report, report->groups), "unproven",
                     list_bugs(report, report->unproven), "fixed", list_bugs(report, report->fixed),
                     "inputs", list_inputs(report));
}

/* The policy lets only elements with this nonce run: a second line of defence, since the data holds
 * no '<'. A hash of the data, unlike a random number, keeps the page reproducible. */
static uint64_t make_nonce(const json_t *data)
{
    AUTO_FREE char *text = json_dumps(data, JSON_COMPACT);
    return hash_text(0, text);
}

void report_html(FILE *out, const struct report *report)
{
    AUTO_JSON json_t *data = gather_data(report);
    uint64_t nonce = make_nonce(data);
    const char *text = page_html;
    for (const char *slot; (slot = strstr(text, "{{")); text = strstr(slot, "}}") + 2) {
        fwrite(text, 1, slot - text, out);
        if (text_starts(slot, "{{nonce}}"))
            fprintf(out, "%016" PRIx64, nonce);
        else if (text_starts(slot, "{{style}}"))
            fputs(page_css, out);
        else if (text_starts(slot, "{{script}}"))
            fprintf(out, "%s\n%s", figures_js, page_js);
        else
            format_json(out, data, JSON_COMPACT);
    }
    fputs(text, out);
}
