#include "report/format.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

enum { JSON_DIGITS = 10 }; /* keeps milliseconds over months, and hides binary rounding */

double member_real(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

size_t member_count(const json_t *object, const char *name)
{
    json_int_t count = json_integer_value(json_object_get(object, name));
    return MAX(count, 0);
}

bool member_flag(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

const char *format_relative(const struct report *report, const char *path)
{
    AUTO_FREE char *prefix = path_join(document_string(report->summary, "directory"), "");
    if (text_starts(path, prefix))
        path += strlen(prefix);
    while (text_starts(path, "./"))
        path += 2;
    return path;
}

static char *position_in(const char *file, const json_t *frame)
{
    size_t line = member_count(frame, "line");
    return *file && line ? xformat("%s:%zu", file, line) : xstrdup(file);
}

char *frame_position(const struct report *report, const json_t *frame)
{
    return position_in(format_relative(report, document_string(frame, "file")), frame);
}

const char *frame_function(const json_t *frame)
{
    const char *function = document_string(frame, "function");
    return *function ? function : "?";
}

json_t *format_all_bugs(const struct report *report)
{
    json_t *bugs = json_array();
    json_array_extend(bugs, report->groups);
    json_array_extend(bugs, report->unproven);
    json_array_extend(bugs, report->fixed);
    return bugs;
}

char *group_kind(const json_t *group)
{
    const char *access = document_string(group, "access");
    return xformat("%s%s%s", document_string(group, "kind"), *access ? " " : "", access);
}

char *group_place(const json_t *group)
{
    const json_t *stack = json_object_get(group, "stack"), *top = json_array_get(stack, 0);
    size_t depth = MIN(member_count(group, "depth"), json_array_size(stack));
    AUTO_FREE char *position = position_in(path_name(document_string(top, "file")), top);
    bytes_t place = {0};
    text_append(&place, "%s%s%s", frame_function(top), *position ? " " : "", position);
    if (depth > 1)
        text_append(&place, " from %s", frame_function(json_array_get(stack, depth - 1)));
    return text_finish(&place);
}

const char *group_state(const json_t *group)
{
    return document_string(group, "state");
}

char *group_marks(const json_t *group)
{
    bytes_t marks = {0};
    text_append(&marks, "%s", group_state(group));
    if (member_flag(group, "unverified"))
        text_append(&marks, ", unverified");
    if (!strcmp(document_string(group, "outcome"), outcome_name(OUTCOME_FLAKY)))
        text_append(&marks, ", flaky %.0f%%", 100 * member_real(group, "rate"));
    if (member_flag(group, "ignored"))
        text_append(&marks, ", ignored");
    if (json_is_false(json_object_get(json_object_get(group, "reproducer"), "confirmed")))
        text_append(&marks, ", unconfirmed");
    return text_finish(&marks);
}

const char *group_caveat(const json_t *group)
{
    if (!strcmp(group_state(group), "fixed"))
        return "This bug is fixed. No input crashes this way any more. The details are from when "
               "one last did.";
    if (member_flag(group, "unverified"))
        return "The last triage neither saw it nor saw it fixed. The details are from an earlier "
               "one.";
    return NULL;
}

char *group_file(const struct report *report, const json_t *group, const char *name)
{
    const char *path = document_string(json_object_get(group, "reproducer"), name);
    return *path ? path_join(report->folder, path) : NULL;
}

static void join_member(const struct report *report, json_t *object, const char *name)
{
    if (!*document_string(object, name))
        return;
    AUTO_FREE char *path = path_join(report->folder, document_string(object, name));
    json_object_set_new(object, name, format_json_string(path));
}

static void join_reproducer(const struct report *report, json_t *owner)
{
    json_t *reproducer = json_object_get(owner, "reproducer");
    join_member(report, reproducer, "path");
    join_member(report, reproducer, "original");
    join_member(report, reproducer, "report");
}

json_t *group_with_paths(const struct report *report, const json_t *group)
{
    json_t *copy = json_deep_copy(group), *part;
    size_t index;
    join_reproducer(report, copy);
    json_array_foreach (json_object_get(copy, "harnesses"), index, part)
        join_reproducer(report, part);
    json_object_del(copy, "witnesses");
    join_member(report, json_object_get(copy, "patch"), "path");
    if (!json_is_array(json_object_get(copy, "aliases")))
        json_object_set_new(copy, "aliases", json_array());
    return copy;
}

json_t *summary_with_paths(const struct report *report)
{
    json_t *copy = json_deep_copy(report->summary), *finding;
    size_t index;
    json_array_foreach (json_object_get(copy, "side_findings"), index, finding)
        join_member(report, finding, "path");
    return copy;
}

char *format_total(const struct report *report)
{
    size_t others[OUTCOME_COUNT] = {0}, grouped = 0, inputs = report->rows.count;
    vec_each (row, &report->rows)
        ++*(*row->bug.text ? &grouped : &others[row->outcome]);
    size_t groups = json_array_size(report->groups);
    bytes_t total = {0};
    text_append(&total, "%zu group%s from ", groups, text_plural(groups));
    if (grouped < inputs)
        text_append(&total, "%zu of ", grouped);
    text_append(&total, "%zu input%s", inputs, text_plural(inputs));
    const char *separator = ". The others: ";
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (others[outcome]) {
            text_append(&total, "%s%zu %s", separator, others[outcome], outcome_name(outcome));
            separator = ", ";
        }
    vec_push(&total, '.');
    return text_finish(&total);
}

static void add_count(bytes_t *text, size_t count, const char *one, const char *many,
                      const char *rest)
{
    if (count)
        text_append(text, "%s%zu %s %s.", text->count ? " " : "", count, count == 1 ? one : many,
                    rest);
}

char *format_news(const struct report *report)
{
    size_t index, regressed = 0;
    const json_t *group;
    json_array_foreach (report->groups, index, group)
        regressed += !strcmp(group_state(group), "regressed");
    bytes_t news = {0};
    add_count(&news, regressed, "bug has", "bugs have", "come back");
    add_count(&news, json_array_size(report->fixed), "bug is", "bugs are", "fixed");
    add_count(&news, member_count(report->summary, "unseen"), "input has", "inputs have",
              "never been run");
    add_count(&news, member_count(report->summary, "unjudged"), "input that may crash was",
              "inputs that may crash were", "not run to an end");
    add_count(&news, member_count(report->summary, "unrun"), "older input has", "older inputs have",
              "not been run on this build");
    return text_finish(&news);
}

const char *format_warning(const struct report *report)
{
    const char *state = document_string(report->summary, "state");
    if (!strcmp(state, "provisional"))
        return "These groups are provisional: the triage is still running, or was stopped.";
    if (!strcmp(state, "partial"))
        return "These groups are partial: the budget ran out. Run the triage again to go on.";
    return NULL;
}

json_t *format_json_string(const char *text)
{
    json_t *exact = text ? json_string(text) : json_null();
    if (exact)
        return exact;
    AUTO_FREE char *inert = text_line(text);
    return json_string(inert);
}

/* Jansson leaves these two as they are. They occur only in strings, where any escape is valid. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<' || text[i] == '\x7f')
            fprintf(out, "\\u%04X", text[i]);
        else
            putc_unlocked(text[i], out);
    }
    return 0;
}

void format_json(FILE *out, const json_t *value, size_t flags)
{
    json_dump_callback(value, write_escaped, out,
                       flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII |
                           JSON_REAL_PRECISION(JSON_DIGITS));
}

static bool wants_colour(FILE *out)
{
    return isatty(fileno(out)) && !*(getenv("NO_COLOR") ?: "") &&
           strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

void styled_print(FILE *out, enum style style, const char *format, ...)
{
    static const int codes[] = {[STYLE_BOLD] = 1,
                                [STYLE_DIM] = 2,
                                [STYLE_RED] = 31,
                                [STYLE_YELLOW] = 33,
                                [STYLE_CYAN] = 36};
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    AUTO_FREE char *inert = text_line(text);
    if (style != STYLE_PLAIN && wants_colour(out))
        fprintf(out, "\033[%dm%s\033[0m", codes[style], inert);
    else
        fputs(inert, out);
}

enum style style_of_severity(const json_t *group)
{
    const char *level = document_string(json_object_get(group, "severity"), "level");
    return !strcmp(level, "high")     ? STYLE_RED
           : !strcmp(level, "medium") ? STYLE_YELLOW
                                      : STYLE_PLAIN;
}

void format_wrapped(FILE *out, int indent, const char *text)
{
    enum { PAGE_WIDTH = 100 };
    size_t room = PAGE_WIDTH - indent;
    while (strlen(text) > room) {
        const char *space = memrchr(text, ' ', room + 1) ?: strchr(text, ' ');
        if (!space)
            break;
        fprintf(out, "%.*s\n%*s", (int)(space - text), text, indent, "");
        text = space + 1;
    }
    fprintf(out, "%s\n", text);
}
