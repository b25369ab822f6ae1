#include "report/outline.h"
#include "report/joins.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/sources.h"
#include "report/account.h"
#include "report/format.h"
#include "report/revision.h"

#include <ctype.h>

enum { FRAMES_SHOWN = 24, SUSPECTS_SHOWN = 5, ROW_BYTES = 16, LEAD_WIDTH = 12 };
enum { BRIEF_FRAMES = 8, LINES_BEFORE = 8, LINES_AFTER = 3, LINE_BYTES = 200, MOST_INLINED = 1536 };

struct builder {
    const struct report *report;
    outline_t lines;
    const char *heading; /* held back until its section has a line */
    size_t most_frames;  /* of a stack */
};

PRINTF_LIKE(3)
static void add(struct builder *builder, enum line_kind kind, const char *format, ...)
{
    if (builder->heading)
        vec_push(&builder->lines, {LINE_HEADING, xstrdup(TAKE(builder->heading))});
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    vec_push(&builder->lines, {kind, text_line(text)});
}

/* Takes `value`, and adds nothing if it is NULL or empty. */
static void add_fact(struct builder *builder, const char *label, char *value)
{
    if (value && *value) {
        add(builder, LINE_FACT, "%s", value);
        vec_last(&builder->lines)->label = label;
    }
    free(value);
}

/* "high: it writes out of bounds", from an object with a reason. */
static char *describe_rating(const json_t *rating, const char *name)
{
    const char *reason = document_string(rating, "reason");
    return xformat("%s%s%s", document_string(rating, name), *reason ? ": " : "", reason);
}

static char *describe_kind(const json_t *group)
{
    size_t size = member_count(group, "size");
    const char *access = document_string(group, "access"),
               *signal = document_string(group, "signal");
    bytes_t text = {0};
    text_append(&text, "%s%s%s", document_string(group, "kind"), *access ? ", " : "", access);
    if (*access && size)
        text_append(&text, " of %zu byte%s", size, text_plural(size));
    if (*signal)
        text_append(&text, " (%s)", signal);
    return text_finish(&text);
}

static char *list_aliases(const json_t *group)
{
    bytes_t text = {0};
    size_t index;
    const json_t *alias;
    json_array_foreach (json_object_get(group, "aliases"), index, alias)
        text_append(&text, "%s%s", index ? ", " : "", json_string_value(alias) ?: "");
    return text_finish(&text);
}

static char *list_builds(const json_t *group)
{
    bytes_t text = {0};
    size_t index;
    const json_t *build;
    json_array_foreach (json_object_get(group, "builds"), index, build)
        text_append(&text, "%s%s: %s", index ? "; " : "", document_string(build, "name"),
                    document_string(build, "text"));
    return text_finish(&text);
}

static void add_harnesses(struct builder *builder, const json_t *group)
{
    size_t index;
    const json_t *part;
    json_array_foreach (json_object_get(group, "harnesses"), index, part) {
        size_t inputs = member_count(part, "input_count");
        const char *witness = joins_explain(document_string(part, "witness"));
        add_fact(builder, "Harness",
                 xformat("%s: %s, %zu input%s%s%s", document_string(part, "name"),
                         group_state(part), inputs, text_plural(inputs),
                         witness ? "; the same bug, since " : "", witness ?: ""));
    }
}

static void add_overview(struct builder *builder, const json_t *group)
{
    size_t inputs = member_count(group, "input_count"), stacks = member_count(group, "stack_count");
    builder->heading = builder->lines.count ? "Facts" : NULL;
    add_fact(builder, "Kind", describe_kind(group));
    add_fact(builder, "Message", xstrdup(document_string(group, "message")));
    add_fact(builder, "Severity", describe_rating(json_object_get(group, "severity"), "level"));
    add_fact(builder, "Inputs",
             xformat("%zu, with %zu distinct stack%s", inputs, stacks, text_plural(stacks)));
    add_fact(builder, "Status", group_marks(group));
    add_fact(builder, "Builds", list_builds(group));
    add_harnesses(builder, group);
    add_fact(builder, "Former ids", list_aliases(group));
    if (json_is_number(json_object_get(group, "found_after"))) {
        AUTO_FREE char *time = text_duration(member_real(group, "found_after"));
        add_fact(builder, "First found", xformat("%s into the campaign", time));
    }
}

static void add_frame(struct builder *builder, const char *lead, const json_t *frame,
                      const char *remark)
{
    AUTO_FREE char *position = frame_position(builder->report, frame);
    const char *source = document_string(frame, "source");
    source += strspn(source, " \t");
    add(builder, LINE_CODE, "%s  %s%s%s%s%s", lead, frame_function(frame), *position ? "  " : "",
        position, *remark ? "  <- " : "", remark);
    if (*source)
        add(builder, LINE_SOURCE, "%*s    %s", (int)strlen(lead), "", source);
}

/* Frame `depth` - 1 is marked as the likely cause, unless it is the top one. */
static void add_stack(struct builder *builder, const char *heading, const json_t *frames,
                      size_t depth)
{
    size_t count = json_array_size(frames), shown = MIN(count, MAX(builder->most_frames, depth));
    builder->heading = heading;
    for (size_t i = 0; i < shown; i++) {
        AUTO_FREE char *lead = xformat("#%-*zu", shown > 10 ? 2 : 1, i);
        add_frame(builder, lead, json_array_get(frames, i),
                  i && i + 1 == depth ? "the bad value comes from here" : "");
    }
    if (shown < count)
        add(builder, LINE_SOURCE, "and %zu more frame%s", count - shown,
            text_plural(count - shown));
}

static void add_other_sites(struct builder *builder, const json_t *group)
{
    builder->heading = "Also crashes at";
    size_t index;
    const json_t *site;
    json_array_foreach (json_object_get(group, "sites"), index, site) {
        size_t inputs = member_count(site, "input_count");
        AUTO_FREE char *lead = xformat("%zu input%s", inputs, text_plural(inputs));
        if (index)
            add_frame(builder, lead, json_object_get(site, "frame"), document_string(site, "kind"));
    }
}

static char *describe_reduction(const json_t *reproducer)
{
    size_t size = member_count(reproducer, "size");
    size_t original_size = member_count(reproducer, "original_size");
    bytes_t text = {0};
    text_append(&text, "%zu byte%s", size, text_plural(size));
    if (original_size && original_size != size)
        text_append(&text, " (was %zu)", original_size);
    return text_finish(&text);
}

static void add_reproducer(struct builder *builder, const json_t *group)
{
    const json_t *reproducer = json_object_get(group, "reproducer");
    if (!json_is_object(reproducer))
        return;
    builder->heading = "Reproduce";
    if (*document_string(reproducer, "command"))
        add(builder, LINE_CODE, "%s", document_string(reproducer, "command"));
    const json_t *parts = json_object_get(group, "harnesses");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *other = json_object_get(json_array_get(parts, i), "reproducer");
        if (other &&
            !json_equal(json_object_get(other, "path"), json_object_get(reproducer, "path")))
            add(builder, LINE_CODE, "%s", document_string(other, "command"));
    }
    add_fact(builder, "Size", describe_reduction(reproducer));
    add_fact(builder, "Original", group_file(builder->report, group, "original"));
    add_fact(builder, "Full report", group_file(builder->report, group, "report"));
}

static bool is_deciding(const json_t *reproducer, size_t offset)
{
    size_t index;
    const json_t *range;
    json_array_foreach (json_object_get(reproducer, "deciding"), index, range) {
        size_t start = json_integer_value(json_array_get(range, 0));
        if (offset >= start &&
            offset - start < (size_t)json_integer_value(json_array_get(range, 1)))
            return true;
    }
    return false;
}

/* Under a row of the dump, a line for each field that starts in it. */
static void add_field_marks(struct builder *builder, const json_t *reproducer, size_t offset,
                            size_t count)
{
    static const char rule[] = "== == == == == == == ==";
    size_t index;
    const json_t *field;
    json_array_foreach (json_object_get(reproducer, "fields"), index, field) {
        size_t column = member_count(field, "offset") - offset;
        if (column < count)
            add(builder, LINE_MARKS, "%*s%.*s read as %lld", 10 + 3 * (int)column, "",
                3 * (int)MIN(member_count(field, "length"), count - column) - 1, rule,
                json_integer_value(json_object_get(field, "value")));
    }
}

static void add_hex_row(struct builder *builder, const json_t *reproducer, size_t offset,
                        const char *hex, size_t count)
{
    char digits[3 * ROW_BYTES + 1] = "", letters[ROW_BYTES + 1] = "", marks[3 * ROW_BYTES];
    int marked = 0;
    memset(marks, ' ', sizeof marks);
    for (size_t i = 0; i < count; i++) {
        uint8_t byte = strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
        snprintf(digits + 3 * i, 4, "%02x ", byte);
        letters[i] = isprint(byte) ? (char)byte : '.';
        if (is_deciding(reproducer, offset + i)) {
            memset(marks + 3 * i, '^', 2);
            marked = 3 * (int)i + 2;
        }
    }
    add(builder, LINE_CODE, "%08zx  %-*s %s", offset, 3 * ROW_BYTES, digits, letters);
    if (marked)
        add(builder, LINE_MARKS, "%8s  %.*s", "", marked, marks);
    add_field_marks(builder, reproducer, offset, count);
}

static void add_hex_dump(struct builder *builder, const json_t *reproducer)
{
    bool has_marks = json_array_size(json_object_get(reproducer, "deciding"));
    builder->heading = has_marks ? "Input (^^ marks the bytes that decide the crash)" : "Input";
    size_t end = 0;
    size_t index;
    const json_t *excerpt;
    json_array_foreach (json_object_get(reproducer, "excerpts"), index, excerpt) {
        const char *hex = document_string(excerpt, "hex");
        size_t offset = member_count(excerpt, "offset"), size = strlen(hex) / 2;
        if (offset > end)
            add(builder, LINE_SOURCE, "...");
        for (size_t at = 0; at < size; at += ROW_BYTES)
            add_hex_row(builder, reproducer, offset + at, hex + 2 * at, MIN(size - at, ROW_BYTES));
        end = offset + size;
    }
    if (end && end < member_count(reproducer, "size"))
        add(builder, LINE_SOURCE, "...");
}

/* The dump may leave out the rows that hold them. */
static void add_fields(struct builder *builder, const json_t *reproducer)
{
    builder->heading = "Bytes that feed the bad value (== above)";
    size_t index;
    const json_t *field;
    json_array_foreach (json_object_get(reproducer, "fields"), index, field) {
        size_t length = member_count(field, "length");
        add(builder, LINE_POINT, "%zu byte%s at offset %zu, read as %lld", length,
            text_plural(length), member_count(field, "offset"),
            json_integer_value(json_object_get(field, "value")));
    }
}

static void add_suspects(struct builder *builder, const json_t *group)
{
    builder->heading = "Suspect lines, likeliest first";
    size_t index;
    const json_t *suspect;
    json_array_foreach (json_object_get(group, "suspects"), index, suspect) {
        if (index == SUSPECTS_SHOWN)
            break;
        AUTO_FREE char *lead = xformat("%zu.", index + 1);
        add_frame(builder, lead, json_object_get(suspect, "frame"),
                  document_string(suspect, "reason"));
    }
}

static void add_trail(struct builder *builder, const json_t *evidence)
{
    builder->heading = "Way of the bad value, latest first";
    size_t index;
    const json_t *step;
    json_array_foreach (json_object_get(evidence, "trail"), index, step) {
        AUTO_FREE char *lead = xformat("%-*s", LEAD_WIDTH, document_string(step, "what"));
        add_frame(builder, lead, json_object_get(step, "frame"), "");
    }
}

static void add_tests(struct builder *builder, const json_t *account)
{
    size_t index;
    const json_t *item;
    builder->heading = "What was tested";
    json_array_foreach (json_object_get(account, "tested"), index, item) {
        add(builder, LINE_POINT, "%s", document_string(item, "text"));
        if (*document_string(item, "code"))
            add(builder, LINE_CODE, "    %s", document_string(item, "code"));
    }
}

static void add_grouping(struct builder *builder, const json_t *account)
{
    size_t index;
    const json_t *item;
    builder->heading = "Why this is one group";
    json_array_foreach (json_object_get(account, "why"), index, item)
        add(builder, LINE_POINT, "%s", json_string_value(item));
    if (*document_string(account, "confidence"))
        add(builder, LINE_POINT, "%s", document_string(account, "confidence"));
    builder->heading = "How the nearest groups differ";
    json_array_foreach (json_object_get(account, "nearest"), index, item)
        add(builder, LINE_POINT, "%s, %s. %s", document_string(item, "id"),
            document_string(item, "title"), document_string(item, "text"));
}

static const char *diagnosis_of(const json_t *group)
{
    return document_string(json_object_get(group, "diagnosis"), "text");
}

static void add_diagnosis(struct builder *builder, const json_t *group)
{
    const char *caveat = group_caveat(group);
    if (caveat)
        add(builder, LINE_PROSE, "%s", caveat);
    if (*diagnosis_of(group))
        add(builder, LINE_PROSE, "%s", diagnosis_of(group));
}

static void add_places(struct builder *builder, const json_t *group)
{
    add_suspects(builder, group);
    add_stack(builder, "Stack", json_object_get(group, "stack"), member_count(group, "depth"));
    add_stack(builder, "Freed at", json_object_get(group, "free_stack"), 0);
    add_stack(builder, "Allocated at", json_object_get(group, "allocation_stack"), 0);
    add_other_sites(builder, group);
    if (!*diagnosis_of(group)) /* which tells the same, with names and values */
        add_trail(builder, json_object_get(group, "evidence"));
}

outline_t outline_of(const struct report *report, const json_t *group)
{
    struct builder builder = {report, .most_frames = FRAMES_SHOWN};
    AUTO_JSON json_t *account = account_of(report, group);
    add_diagnosis(&builder, group);
    add_tests(&builder, account);
    add_grouping(&builder, account);
    add_overview(&builder, group);
    add_places(&builder, group);
    add_reproducer(&builder, group);
    add_hex_dump(&builder, json_object_get(group, "reproducer"));
    add_fields(&builder, json_object_get(group, "reproducer"));
    return builder.lines;
}

/* Whether the frame's line still reads as it did in the triage. */
static bool is_current(source_files_t *files, const json_t *frame)
{
    AUTO_FREE char *line =
        sources_line(files, document_string(frame, "file"), member_count(frame, "line"));
    AUTO_JSON json_t *text = document_text(line);
    return line && json_equal(text, json_object_get(frame, "source"));
}

/* A checkout that has moved on since the build says nothing of what was fuzzed. */
static void add_versions(struct builder *builder, const json_t *group)
{
    const json_t *summary = builder->report->summary, *frame;
    size_t index;
    char *revision = NULL;
    json_array_foreach (json_object_get(group, "stack"), index, frame) {
        const char *file = document_string(frame, "file");
        if (!revision && index < BRIEF_FRAMES && *file &&
            file_time(file) <= member_real(summary, "built"))
            revision = revision_describe(file);
    }
    add_fact(builder, "Checkout", revision);
    add_fact(builder, "Triaged by",
             xformat("igor %s", json_string_value(json_object_get(summary, "igor")) ?: "?"));
}

static void add_source_line(struct builder *builder, size_t number, bool is_marked,
                            const char *text, size_t size)
{
    bytes_t shown = {0};
    for (size_t i = 0; i < MIN(size, LINE_BYTES) && !strchr("\r\n", text[i]); i++)
        text_append(&shown, text[i] == '\t' ? "    " : "%c", text[i]);
    AUTO_FREE char *line = text_finish(&shown);
    add(builder, LINE_CODE, "%c %4zu%s%s", is_marked ? '>' : ' ', number, *line ? "  " : "", line);
}

static void add_excerpt(struct builder *builder, const json_t *frame)
{
    AUTO(source_files_free) source_files_t files = {0};
    if (!is_current(&files, frame))
        return;
    AUTO_FREE char *position = frame_position(builder->report, frame);
    add(builder, LINE_PROSE, "In %s, at %s:", frame_function(frame), position);
    size_t marked = member_count(frame, "line"), size;
    for (size_t line = marked - MIN(marked - 1, LINES_BEFORE); line <= marked + LINES_AFTER;
         line++) {
        const char *text = sources_text(&files, document_string(frame, "file"), line, &size);
        if (size)
            add_source_line(builder, line, line == marked, text, size);
    }
}

/* Where it crashes, and where the bad value comes from. */
static void add_source(struct builder *builder, const json_t *group)
{
    const json_t *stack = json_object_get(group, "stack");
    size_t depth = member_count(group, "depth");
    builder->heading = "Source";
    add_excerpt(builder, json_array_get(stack, 0));
    if (depth > 1)
        add_excerpt(builder, json_array_get(stack, depth - 1));
}

static char *encode_base64(const bytes_t *data)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    bytes_t text = {0};
    for (size_t at = 0; at < data->count; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < data->count ? data->items[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            vec_push(&text, at + i <= data->count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    return text_finish(&text);
}

/* The page's reader does not have the output folder. */
static void add_whole_input(struct builder *builder, const json_t *group)
{
    AUTO_FREE char *path = group_file(builder->report, group, "path");
    AUTO_VEC bytes_t input = {0};
    if (!path)
        return;
    struct error *error = file_read(path, MOST_INLINED, &input);
    AUTO_FREE char *encoded = encode_base64(&input), *name = text_shell_word(path_name(path));
    if (!error) {
        add(builder, LINE_PROSE, "This writes the input:");
        add(builder, LINE_CODE, "echo '%s' | base64 -d > %s", encoded, name);
    }
    error_destroy(error);
}

outline_t outline_brief(const struct report *report, const json_t *group)
{
    struct builder builder = {report, .most_frames = BRIEF_FRAMES};
    AUTO_JSON json_t *account = account_of(report, group);
    add_diagnosis(&builder, group);
    add_overview(&builder, group);
    add_versions(&builder, group);
    add_source(&builder, group);
    add_reproducer(&builder, group);
    add_whole_input(&builder, group);
    add_hex_dump(&builder, json_object_get(group, "reproducer"));
    add_tests(&builder, account);
    add_places(&builder, group);
    return builder.lines;
}

void outline_free(outline_t *outline)
{
    vec_each (line, outline)
        free(line->text);
    vec_free(outline);
}
