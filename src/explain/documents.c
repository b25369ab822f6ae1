#include "explain/documents.h"

#include "base/hash.h"
#include "base/text.h"
#include "explain/severity.h"

enum { SHOWN_FRAMES = 64 };

json_t *document_text(const char *text)
{
    AUTO_FREE char *inert = text ? text_line(text) : NULL;
    return inert ? json_string(inert) : json_null();
}

json_int_t document_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

const char *document_string(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name)) ?: "";
}

static json_t *describe_frame(const source_frames_t *frames, const struct source_frame *frame)
{
    return json_pack("{so so si si sb}", "function", document_text(frame->function), "file",
                     document_text(frame->file), "line", frame->line, "column", frame->column,
                     "inlined", frame != vec_last(frames));
}

void document_add_frames(json_t *array, struct program *program, place_t place)
{
    const source_frames_t *frames = program_source(program, place);
    vec_each (frame, frames)
        if (!frame->is_standard)
            json_array_append_new(array, describe_frame(frames, frame));
}

json_t *document_spot(struct program *program, struct spot spot)
{
    const struct source_frame *frame = program_frame(program, spot);
    return frame ? describe_frame(program_source(program, spot.place), frame) : NULL;
}

json_t *document_frame(struct program *program, place_t place)
{
    return document_spot(program, (struct spot){place});
}

char *document_short_name(const char *function)
{
    if (*function == '<') /* Rust's <Type as Trait>::method */
        return xstrdup(function);
    bytes_t text = {0};
    size_t last = 0, before_last = 0;
    int depth = 0;
    for (const char *at = function; *at; at++) {
        if (!depth && text_starts(at, "operator") && at[8] && strchr("<>-", at[8])) {
            text_append(&text, "operator%.*s", (int)strspn(at + 8, "<>-="), at + 8);
            break;
        }
        if (!(depth += *at == '<'))
            vec_push(&text, *at);
        depth -= depth && *at == '>';
        if (!depth && at > function && text_starts(at - 1, "::")) {
            before_last = last;
            last = text.count;
        }
    }
    AUTO_FREE char *whole = text_finish(&text);
    return xstrdup(whole + before_last);
}

json_t *document_crash(const struct crash *crash, struct program *program)
{
    json_t *places = json_array(), *stack = json_array();
    for (size_t i = 0; i < crash->frame_count; i++) {
        json_array_append_new(places, json_integer((json_int_t)crash->frames[i]));
        if (json_array_size(stack) < SHOWN_FRAMES || !program_module_at(program, crash->frames[i]))
            document_add_frames(stack, program, crash->frames[i]);
    }
    json_t *document =
        json_pack("{sb so so si sb si si sI so so}", "loop", crash->is_in_loop, "kind",
                  document_text(crash->kind), "message", document_text(crash->message), "signal",
                  crash->signal, "cycle", crash->has_cycle, "sanitizer", crash->sanitizer, "access",
                  crash->access, "size", (json_int_t)crash->size, "places", places, "stack", stack);
    if (crash->other) {
        json_object_set_new(document, "other", json_integer((json_int_t)crash->other));
        json_object_set_new(document, "lacks_lock", json_boolean(crash->lacks_lock));
    }
    return document;
}

void document_read_crash(const json_t *document, struct program *program, struct crash *ret)
{
    crash_clear(ret);
    crash_set_kind(ret, document_string(document, "kind"));
    ret->signal = document_integer(document, "signal");
    ret->has_cycle = json_is_true(json_object_get(document, "cycle"));
    ret->is_in_loop = json_is_true(json_object_get(document, "loop"));
    ret->sanitizer = document_integer(document, "sanitizer");
    ret->access = document_integer(document, "access");
    ret->other = json_integer_value(json_object_get(document, "other"));
    ret->lacks_lock = json_is_true(json_object_get(document, "lacks_lock"));
    const json_t *places = json_object_get(document, "places");
    ret->frame_count = MIN(json_array_size(places), CRASH_MAX_FRAMES);
    for (size_t i = 0; i < ret->frame_count; i++) {
        ret->frames[i] = json_integer_value(json_array_get(places, i));
        if (program_module_at(program, ret->frames[i]))
            continue;
        /* In a symbolized report each place is one frame. */
        const json_t *frame = json_array_get(json_object_get(document, "stack"), i);
        const char *file = json_string_value(json_object_get(frame, "file"));
        source_frames_t frames = {0};
        vec_push(&frames, {xstrdup(document_string(frame, "function")), file ? xstrdup(file) : NULL,
                           document_integer(frame, "line"), document_integer(frame, "column")});
        program_define(program, ret->frames[i], &frames);
    }
}

uint64_t document_hash_stack(const json_t *stack, size_t depth)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < MIN(json_array_size(stack), depth); i++) {
        const json_t *frame = json_array_get(stack, i);
        hash = hash_text(hash_number(hash, document_integer(frame, "line")),
                         document_string(frame, "function"));
    }
    return hash;
}

json_t *document_title(const json_t *bug, size_t first)
{
    const json_t *stack = json_object_get(bug, "stack");
    size_t depth = json_integer_value(json_object_get(bug, "depth"));
    const char *kind = document_string(bug, "kind"),
               *access = json_string_value(json_object_get(bug, "access"));
    first = first < json_array_size(stack) ? first : 0;
    AUTO_FREE char *site = document_short_name(
                       document_string(json_array_get(stack, first), "function")),
                   *owner = document_short_name(
                       document_string(json_array_get(stack, MAX(depth - 1, first)), "function"));
    bool has_owner = *owner && strcmp(owner, site) != 0;
    return json_sprintf("%s%s%s%s%s%s%s", kind, access ? " " : "", access ?: "",
                        *site ? " in " : "", site, has_owner ? " from " : "",
                        has_owner ? owner : "");
}

json_t *document_bug(const json_t *crash, enum outcome outcome, unsigned depth)
{
    enum access direction = document_integer(crash, "access");
    const char *kind = document_string(crash, "kind"),
               *signal = sigabbrev_np(document_integer(crash, "signal"));
    const char *access = direction == ACCESS_READ    ? "read"
                         : direction == ACCESS_WRITE ? "write"
                                                     : NULL;
    json_t *stack = json_deep_copy(json_object_get(crash, "stack")) ?: json_array();
    depth = MAX(MIN(depth, json_array_size(stack)), 1);
    struct severity severity = severity_of(kind, direction);
    json_t *bug = json_pack(
        "{sn ss ss? sO? so ss ss s{ss ss} si so}", "title", "kind", kind, "access", access, "size",
        json_object_get(crash, "size"), "signal",
        signal && document_integer(crash, "signal") ? json_sprintf("SIG%s", signal) : json_null(),
        "message", document_string(crash, "message"), "outcome", outcome_name(outcome), "severity",
        "level", severity.level, "reason", severity.reason, "depth", depth, "stack", stack);
    json_object_set_new(bug, "title", document_title(bug, 0));
    return bug;
}

bool document_lists(const json_t *bugs, const char *id)
{
    for (size_t i = 0; i < json_array_size(bugs); i++)
        if (!strcmp(id, document_string(json_array_get(bugs, i), "id")))
            return true;
    return false;
}

bool document_is_limit(const json_t *bug)
{
    const char *outcome = document_string(bug, "outcome");
    return !strcmp(outcome, outcome_name(OUTCOME_TIMEOUT)) ||
           (!strcmp(outcome, outcome_name(OUTCOME_OOM)) &&
            !crash_kind_is_size_overflow(document_string(bug, "kind")));
}
