#include "rewrite/redirect.h"

#include "arch/x86_64/emit.h"

enum { INT3 = 0xcc, LONG_JUMP = 5, SHORT_JUMP = 2 };

struct layout {
    struct redirect *redirect;
    bool *is_free; /* for each byte of the text: own code, and neither used nor a possible entry */
};

static bool has_room(const struct layout *layout, size_t from, size_t to)
{
    for (; from < to; from++)
        if (from >= layout->redirect->text.count || !layout->is_free[from])
            return false;
    return true;
}

static void put_long_jump(struct layout *layout, size_t at, uint32_t copy)
{
    struct redirect *redirect = layout->redirect;
    redirect->text.items[at] = 0xe9;
    emit_patch(&redirect->text, at + 1, copy - (redirect->start + at + LONG_JUMP));
    vec_push(&redirect->fixups, at + 1);
    memset(layout->is_free + at, false, LONG_JUMP);
}

/* Hops to a long jump in unused bytes nearby. If there are none, the entry traps. */
static void put_short_jump(struct layout *layout, size_t at, uint32_t copy)
{
    size_t next = at + SHORT_JUMP;
    for (size_t hole = next > -INT8_MIN ? next + INT8_MIN : 0; hole <= next + INT8_MAX; hole++) {
        if (!has_room(layout, hole, hole + LONG_JUMP))
            continue;
        put_long_jump(layout, hole, copy);
        layout->redirect->text.items[at] = 0xeb;
        layout->redirect->text.items[at + 1] = hole - next;
        return;
    }
}

static void clear_functions(struct layout *layout, const struct code *code)
{
    struct redirect *redirect = layout->redirect;
    vec_each (function, &code->functions) {
        size_t offset = function->start - redirect->start, size = function->end - function->start;
        memset(redirect->text.items + offset, INT3, size);
        memset(layout->is_free + offset, true, size);
    }
    vec_each (kept, &code->kept) {
        size_t offset = kept->start - redirect->start, size = kept->end - kept->start;
        memcpy(redirect->text.items + offset, image_bytes(code->image, kept->start, size), size);
        memset(layout->is_free + offset, false, size);
    }
    vec_each (instruction, &code->instructions)
        if (instruction->flags & (IS_ENTRY | MAY_BE_ENTRY))
            layout->is_free[instruction->address - redirect->start] = false;
}

static bool is_kept(const struct code *code, uint64_t address)
{
    size_t before = vec_count_at_most(&code->kept, address);
    return before && address < code->kept.items[before - 1].end;
}

/* A large module's functions lie far apart, and what lies between them is never touched. */
static void pack(struct redirect *redirect, const struct code *code)
{
    AUTO_VEC bytes_t whole = redirect->text;
    redirect->text = (bytes_t){0};
    vec_each (function, &code->functions) {
        struct agent_part piece = {function->start - redirect->start,
                                   function->end - function->start};
        vec_push(&redirect->pieces, piece);
        vec_append(&redirect->text, whole.items + piece.offset, piece.size);
    }
}

void redirect_init(struct redirect *redirect, const struct code *code,
                   const struct agent_location *locations)
{
    *redirect = (struct redirect){.start = code->functions.items[0].start};
    size_t size = vec_last(&code->functions)->end - redirect->start;
    redirect->text = (bytes_t){xcalloc(size, 1), size, size};
    AUTO_FREE bool *is_free = xcalloc(size, sizeof *is_free);
    struct layout layout = {redirect, is_free};
    clear_functions(&layout, code);

    AUTO_VEC sizes_t cramped = {0};
    for (size_t i = 0; i < code->instructions.count; i++) {
        const struct instruction *instruction = &code->instructions.items[i];
        size_t at = instruction->address - redirect->start;
        /* What follows a report is rarely run, and would use up the room that others need. */
        bool follows_report =
            i && instruction[-1].flags & CALLS_REPORT && instruction->flags & IS_CHECK;
        if (!(instruction->flags & IS_ENTRY) || follows_report ||
            is_kept(code, instruction->address))
            continue;
        if (has_room(&layout, at + 1, at + LONG_JUMP)) {
            put_long_jump(&layout, at, locations[i].copy);
        } else if (has_room(&layout, at + 1, at + SHORT_JUMP)) {
            is_free[at + 1] = false;
            vec_push(&cramped, i);
        }
    }
    vec_each (index, &cramped)
        put_short_jump(&layout, locations[*index].original - redirect->start,
                       locations[*index].copy);
    pack(redirect, code);
}

void redirect_deinit(struct redirect *redirect)
{
    vec_free(&redirect->pieces);
    vec_free(&redirect->text);
    vec_free(&redirect->fixups);
}
