/* What the formats share: reading the documents of a report, and writing them safely.
 * Any member may be missing or null, and any document NULL. The caller frees every `char *`. */
#pragma once

#include "explain/documents.h"
#include "report/report.h"

/* Like document_string(), for other types: what is missing gives 0 or false. */
double member_real(const json_t *object, const char *name);
size_t member_count(const json_t *object, const char *name);
bool member_flag(const json_t *object, const char *name);

/* The part of `path` below the folder where the triage ran, or all of it. */
const char *format_relative(const struct report *report, const char *path);
/* "src/parse.c:12", "src/parse.c" or "". */
char *frame_position(const struct report *report, const json_t *frame);
const char *frame_function(const json_t *frame);

/* An array of the groups, the unproven bugs and the fixed ones. The caller releases it. */
json_t *format_all_bugs(const struct report *report);

/* "heap-buffer-overflow read". */
char *group_kind(const json_t *group);
/* "read_u16 parse.c:12", and " from parse_palette" if the cause lies in a caller. */
char *group_place(const json_t *group);
/* "new", "open", "regressed" or "fixed". */
const char *group_state(const json_t *group);
/* The state and what else stands out: "new, flaky 40%". */
char *group_marks(const json_t *group);
/* Why the group's details are not those of the latest build, or NULL. */
const char *group_caveat(const json_t *group);
/* The file that a member of the group's reproducer names, in the output folder; NULL if none. */
char *group_file(const struct report *report, const json_t *group, const char *name);

/* Copies whose paths start with the output folder; a group's has `state` and `aliases` in any
 * case. The caller releases them. */
json_t *group_with_paths(const struct report *report, const json_t *group);
json_t *summary_with_paths(const struct report *report);

/* "6 groups from 374 of 380 inputs. The others: 2 timeout, 4 passed." */
char *format_total(const struct report *report);
/* "1 bug has come back. 2 bugs are fixed. 3 inputs have never been run.", or "". */
char *format_news(const struct report *report);
/* Why the result is not final, or NULL. */
const char *format_warning(const struct report *report);

/* A JSON string of the text: exact if it is UTF-8, else its text_line(). NULL gives null. */
json_t *format_json_string(const char *text);
/* Writes JSON in printable ASCII without '<', which is inert on a terminal and in a page. */
void format_json(FILE *out, const json_t *value, size_t flags);

/* Writes inert text, broken at spaces. The cursor is at column `indent`, where further lines start
 * too. */
void format_wrapped(FILE *out, int indent, const char *text);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_YELLOW, STYLE_CYAN };

/* Writes text_line() of the message, in colour if `out` is a terminal that wants it. */
PRINTF_LIKE(3) void styled_print(FILE *out, enum style style, const char *format, ...);
/* The same, and a newline. */
#define styled_line(out, ...) (styled_print(out, __VA_ARGS__), (void)fputc('\n', out))
enum style style_of_severity(const json_t *group);
