#include "ledger/same_bug.h"

#include "base/file.h"
#include "base/hash.h"
#include "explain/documents.h"
#include "explain/sources.h"
#include "store/store.h"

#include <inttypes.h>

enum { CALLERS_COMPARED = 3, NEAR_LINES = 15 };

static bool is_source_current(const struct module *module, const json_t *frame)
{
    AUTO_FREE char *path = sources_path(document_string(frame, "file"));
    double changed = file_time(path);
    return module && changed && changed <= file_time(module->path);
}

/* Hashes of the text of the crashing line, and then in turn of the lines above and below it.
 * Spaces do not count, and an empty line is 0. */
static json_t *hash_lines(place_t place, struct program *program)
{
    AUTO_JSON json_t *frame = document_frame(program, place);
    AUTO_JSON json_t *near = json_array();
    json_t *hashes = json_array();
    json_int_t line = json_integer_value(json_object_get(frame, "line"));
    if (!line || !is_source_current(program_module_at(program, place), frame))
        return hashes;
    for (int i = 0; i <= 2 * NEAR_LINES; i++)
        json_array_append_new(near, json_pack("{sO sI}", "file", json_object_get(frame, "file"),
                                              "line", line + (i % 2 ? -(i + 1) / 2 : i / 2)));
    sources_quote(near);
    size_t index;
    const json_t *each;
    json_array_foreach (near, index, each) {
        uint32_t hash = 0;
        for (const char *at = document_string(each, "source"); *at; at++)
            hash = *at == ' ' ? hash : hash_number(hash, *at);
        json_array_append_new(hashes, json_integer(hash));
    }
    return hashes;
}

json_t *same_bug_document(const struct crash *crash, struct program *program, json_t *lines)
{
    json_t *document = document_crash(crash, program);
    if (!crash->frame_count)
        return document;
    AUTO_FREE char *name = xformat("%" PRIx64, crash->frames[0]);
    if (!json_object_get(lines, name))
        json_object_set_new(lines, name, hash_lines(crash->frames[0], program));
    json_object_set(document, "lines", json_object_get(lines, name));
    return document;
}

static bool is_stray(const char *kind)
{
    return strstr(kind, "buffer-") || strstr(kind, "-use-after-");
}

static bool is_wild(const char *kind)
{
    return !strcmp(kind, KIND_SEGV) || !strcmp(kind, KIND_UNKNOWN) || !strcmp(kind, "bus-error");
}

/* What a stray access runs into depends on the layout of memory, and on the sanitizer. */
static bool is_same_kind(const char *a, const char *b)
{
    return !strcmp(a, b) || ((is_stray(a) || is_wild(a)) && (is_stray(b) || is_wild(b))) ||
           (is_wild(a) && !strcmp(b, KIND_NULL)) || (is_wild(b) && !strcmp(a, KIND_NULL));
}

static const json_t *frame_at(const json_t *crash, size_t depth)
{
    return json_array_get(json_object_get(crash, "stack"), depth);
}

/* NULL for a frame that is missing, or has only an address for a name. */
static const char *function_at(const json_t *crash, size_t depth)
{
    const char *function = document_string(frame_at(crash, depth), "function");
    return *function && !strstr(function, "+0x") ? function : NULL;
}

static bool has_function(const json_t *crash, const char *function)
{
    for (size_t i = 0; frame_at(crash, i); i++)
        if (!strcmp(document_string(frame_at(crash, i), "function"), function))
            return true;
    return false;
}

enum agreement { DIFFERS, UNKNOWN, AGREES };

/* The place of a line among such hashes, or 0. */
static size_t find_line(const json_t *lines, const json_t *line)
{
    for (size_t i = 1; json_integer_value(line) && i < json_array_size(lines); i++)
        if (json_equal(json_array_get(lines, i), line))
            return i;
    return 0;
}

/* The hash of the line so far below the crashing one, or 0. */
static json_int_t line_below(const json_t *lines, int distance)
{
    return json_integer_value(
        json_array_get(lines, distance < 0 ? -2L * distance - 1 : 2L * distance));
}

/* How well the surroundings agree if their line lies `shift` below ours. Near lines count most. */
static double fit(const json_t *ours, const json_t *theirs, int shift)
{
    double sum = 0;
    for (int at = -NEAR_LINES; at <= NEAR_LINES; at++)
        if (at && line_below(theirs, at) && line_below(theirs, at) == line_below(ours, at + shift))
            sum += 1.0 / abs(at);
    return sum;
}

/* Code that was copied and pasted has the same line twice, and then a bug in each. */
static bool is_twin(const json_t *ours, const json_t *theirs)
{
    for (int shift = -NEAR_LINES; shift <= NEAR_LINES; shift++)
        if (line_below(ours, shift) == line_below(theirs, 0) &&
            fit(ours, theirs, shift) > fit(ours, theirs, 0))
            return true;
    return false;
}

/* A line with other text is the same line, edited, if neither build has both of them. */
static enum agreement compare_lines(const json_t *a, const json_t *b)
{
    const json_t *ours = json_object_get(a, "lines"), *theirs = json_object_get(b, "lines"),
                 *our = json_array_get(ours, 0), *their = json_array_get(theirs, 0),
                 *line = json_object_get(frame_at(a, 0), "line");
    bool is_in_place =
        json_integer_value(line) && json_equal(line, json_object_get(frame_at(b, 0), "line"));
    if (!json_integer_value(our) || !json_integer_value(their))
        return is_in_place ? AGREES : UNKNOWN;
    if (json_equal(our, their))
        return is_twin(ours, theirs) ? DIFFERS : AGREES;
    size_t shared = 0, filled = 0;
    for (size_t i = 1; i < json_array_size(ours); i++) {
        filled += json_integer_value(json_array_get(ours, i)) != 0;
        shared += find_line(theirs, json_array_get(ours, i)) > 0;
    }
    bool is_near = is_in_place || 2 * shared > filled;
    return is_near && !find_line(ours, their) && !find_line(theirs, our) ? UNKNOWN : DIFFERS;
}

/* Optimizers add and drop frames, so a caller need only be somewhere on the other stack. */
static bool has_same_callers(const json_t *a, const json_t *b, size_t depth)
{
    for (size_t i = 1; i < depth; i++) {
        const char *ours = function_at(a, i), *theirs = function_at(b, i);
        if (ours && theirs && !has_function(a, theirs) && !has_function(b, ours))
            return false;
    }
    return true;
}

bool same_bug(const json_t *before, const json_t *after, size_t depth)
{
    const char *kind = document_string(after, "kind");
    if (!is_same_kind(document_string(before, "kind"), kind))
        return false;
    const char *was = function_at(before, 0), *is = function_at(after, 0);
    if (!was || !is)
        return true;
    if (!strcmp(kind, KIND_STACK_OVERFLOW)) /* its frames are a cycle, in no order */
        return has_function(before, is);
    return !strcmp(was, is) && compare_lines(before, after) != DIFFERS &&
           has_same_callers(before, after, MAX(depth, 2));
}

bool same_bug_by_stack(const json_t *before, const json_t *after, size_t depth)
{
    return function_at(before, 0) && function_at(after, 0) &&
           compare_lines(before, after) == AGREES &&
           same_bug(before, after, MAX(depth, CALLERS_COMPARED));
}

bool same_bug_is_below(const json_t *before, const json_t *after, int line)
{
    size_t place = find_line(json_object_get(before, "lines"),
                             json_array_get(json_object_get(after, "lines"), 0));
    return place ? place % 2 == 0
                 : line > json_integer_value(json_object_get(frame_at(before, 0), "line"));
}
