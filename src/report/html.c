/* The page is html/page.html with its style, script and data filled in. The script draws all the
 * rest, so no text of the target is ever parsed as markup. */
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "report/account.h"
#include "report/format.h"

#include <inttypes.h>

/* What the page may hold, in bytes. It says what it has left out. */
enum { REPRODUCER_LIMIT = 1 << 20, REPRODUCERS_LIMIT = 8 << 20, NAMES_LIMIT = 32 << 20 };
enum { RUN_OVERHEAD = 48 }; /* the JSON around a run of names */

#define EMBED(name, file) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" SOURCE_DIR "/report/html/" file "\"\n" \
            ".byte 0\n.popsection"); \
    extern const char(name)[]

EMBED(page_html, "page.html");
EMBED(page_css, "page.css");
EMBED(figures_js, "figures.js");
EMBED(inputs_js, "inputs.js");
EMBED(bug_js, "bug.js");
EMBED(page_js, "page.js");

/* A group's id, or for an input without a group its outcome. */
static const char *owner_of(const struct row *row)
{
    return *row->bug.text ? row->bug.text : outcome_name(row->outcome);
}

static json_t *count_inputs(const struct report *report)
{
    json_t *counts = json_object();
    vec_each (row, &report->rows) {
        if (!json_object_get(counts, owner_of(row)))
            json_object_set_new(counts, owner_of(row), json_integer(0));
        json_t *count = json_object_get(counts, owner_of(row));
        json_integer_set(count, json_integer_value(count) + 1);
    }
    return counts;
}

/* The inputs that have one owner and lie in one folder. */
struct name_run {
    const struct row *first;
    bytes_t lines; /* "NAME\n" or "NAME\tPROBLEM\n" for each */
};

static size_t folder_length(const struct row *row)
{
    return path_name(row->path) - row->path;
}

/* Returns the bytes that this adds to the page. */
static size_t add_name(struct name_run *run, const struct row *row)
{
    AUTO_FREE char *name = text_line(path_name(row->path)),
                   *problem = row->problem ? text_line(row->problem) : NULL;
    size_t before = run->lines.count;
    text_append(&run->lines, "%s%s%s\n", name, problem ? "\t" : "", problem ?: "");
    return run->lines.count - before + (before ? 0 : RUN_OVERHEAD + folder_length(row));
}

/* {runs: [{owner, folder, lines}], unlisted}, where `unlisted` counts those that found no room. */
static json_t *list_names(const struct report *report)
{
    AUTO_VEC VEC(struct name_run) runs = {0};
    vec_reserve(&runs, 1);
    AUTO(map_free) struct map numbers = {0};
    size_t listed = 0;
    for (size_t size = 0; listed < report->rows.count && size < NAMES_LIMIT; listed++) {
        const struct row *row = &report->rows.items[listed];
        size_t number = map_number(
            &numbers, hash_bytes(hash_text(0, owner_of(row)), row->path, folder_length(row)));
        if (number == runs.count)
            vec_push(&runs, {row});
        size += add_name(&runs.items[number], row);
    }
    json_t *list = json_array();
    vec_each (run, &runs) {
        AUTO_FREE char *lines = text_finish(&run->lines),
                       *folder =
                           text_inert(run->first->path, folder_length(run->first), TEXT_ONE_LINE);
        json_array_append_new(list, json_pack("{ss ss ss}", "owner", owner_of(run->first), "folder",
                                              folder, "lines", lines));
    }
    return json_pack("{so sI}", "runs", list, "unlisted",
                     (json_int_t)(report->rows.count - listed));
}

static json_t *base64_string(const bytes_t *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    bytes_t text = {0};
    for (size_t at = 0; at < bytes->count; at += 3) {
        size_t count = MIN(bytes->count - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes->items[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            vec_push(&text, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    AUTO_FREE char *whole = text_finish(&text);
    return json_string(whole);
}

/* A page is sent to others, so no link may bring a file from outside the folder into it. */
static bool read_reproducer(const struct report *report, const json_t *group, bytes_t *ret)
{
    AUTO_FREE char *path = group_file(report, group, "path");
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    AUTO_FREE char *folder = realpath(report->folder, NULL);
    AUTO_FREE char *prefix = folder ? path_join(folder, "") : NULL;
    if (!real || !prefix || !text_starts(real, prefix))
        return false;
    struct error *error = file_read(real, REPRODUCER_LIMIT, ret);
    bool is_read = !error;
    error_destroy(error);
    return is_read;
}

/* {base64}, or {absent} with the reason. Takes the reproducer's size off `room`. */
static json_t *embed_reproducer(const struct report *report, const json_t *group, size_t *room)
{
    size_t size = member_count(json_object_get(group, "reproducer"), "size");
    AUTO_VEC bytes_t bytes = {0};
    json_t *absent = NULL;
    if (size > REPRODUCER_LIMIT)
        absent = json_sprintf("it is too large (over %d MiB)", REPRODUCER_LIMIT >> 20);
    else if (size > *room)
        absent = json_sprintf("with the others it is too large (over %d MiB in all)",
                              REPRODUCERS_LIMIT >> 20);
    else if (!read_reproducer(report, group, &bytes) || bytes.count != size)
        absent = json_string("its file was missing or changed when the page was written");
    if (absent)
        return json_pack("{so}", "absent", absent);
    *room -= size;
    return json_pack("{so}", "base64", base64_string(&bytes));
}

/* The open bugs come first, and so get the room for reproducers first. */
static json_t *list_bugs(const struct report *report)
{
    AUTO_JSON json_t *bugs = format_all_bugs(report);
    json_t *list = json_array();
    size_t index, room = REPRODUCERS_LIMIT;
    const json_t *group;
    json_array_foreach (bugs, index, group) {
        AUTO_FREE char *marks = group_marks(group);
        json_t *shown = group_with_paths(report, group);
        json_object_update_new(shown,
                               json_pack("{ss ss* so so}", "marks", marks, "caveat",
                                         group_caveat(group), "account", account_of(report, group),
                                         "download", embed_reproducer(report, group, &room)));
        json_array_append_new(list, shown);
    }
    return list;
}

static json_t *gather_data(const struct report *report)
{
    AUTO_FREE char *total = format_total(report), *news = format_news(report);
    return json_pack("{so ss ss? ss so so}", "summary", summary_with_paths(report), "total", total,
                     "warning", format_warning(report), "news", news, "bugs", list_bugs(report),
                     "counts", count_inputs(report));
}

/* The policy lets only elements with this nonce run: a second line of defence, since the data holds
 * no '<'. A hash of the data, unlike a random number, keeps the page reproducible. */
static uint64_t make_nonce(const struct report *report, const json_t *data)
{
    AUTO_FREE char *text = json_dumps(data, JSON_COMPACT);
    uint64_t nonce = hash_text(0, text);
    vec_each (row, &report->rows)
        nonce = hash_text(nonce, row->path);
    return nonce;
}

void report_html(FILE *out, const struct report *report)
{
    AUTO_JSON json_t *data = gather_data(report);
    AUTO_JSON json_t *names = list_names(report);
    uint64_t nonce = make_nonce(report, data);
    const char *text = page_html;
    for (const char *slot; (slot = strstr(text, "{{")); text = strstr(slot, "}}") + 2) {
        fwrite(text, 1, slot - text, out);
        if (text_starts(slot, "{{nonce}}"))
            fprintf(out, "%016" PRIx64, nonce);
        else if (text_starts(slot, "{{style}}"))
            fputs(page_css, out);
        else if (text_starts(slot, "{{script}}"))
            fprintf(out, "%s\n%s\n%s\n%s", figures_js, inputs_js, bug_js, page_js);
        else
            format_json(out, text_starts(slot, "{{names}}") ? names : data, JSON_COMPACT);
    }
    fputs(text, out);
}
