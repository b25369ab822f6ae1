#include "explain/suspects.h"
#include "explain/documents.h"
#include "explain/writer.h"
static void add(json_t *all, struct program *program, struct spot spot, const char *role, int n)
{
    json_t *frame = spot.place ? document_spot(program, spot) : NULL;
    if (frame)
        json_array_append_new(all, json_pack("{so sf so}", "frame", frame, "score", 0.1, "reason",
                                             json_sprintf("%s:%d", role, n)));
}
static struct spot entry(struct program *program, place_t place)
{
    const struct module *module = program_module_at(program, place);
    const struct range *f =
        module ? ranges_find(&module->own_functions, place_address(place)) : NULL;
    if (!f)
        return (struct spot){0};
    place_t e = place - place_address(place) + f->start;
    return (struct spot){e, program_source(program, e)->count - 1};
}
static struct spot on_stack(const struct crash *crash, struct program *program, place_t place)
{
    AUTO_VEC own_frames_t stack = crash_own_frames(crash, program, 8);
    const source_frames_t *frames = program_source(program, place);
    vec_each (frame, frames)
        vec_each (live, &stack)
            if (!strcmp((*live)->function, frame->function))
                return (struct spot){place, frame - frames->items};
    return (struct spot){place};
}
json_t *suspects_rank(const struct cause *cause, const struct crash *fault, struct program *program)
{
    json_t *all = json_array();
    add(all, program, crash_spot(fault, program, cause->depth), "owner",
        cause->flaw + 100 * fault->has_cycle);
    add(all, program, (struct spot){cause->violation.place, cause->violation.level}, "violation",
        0);
    add(all, program, cause_site(cause, fault, program), "site", cause->helpers);
    for (unsigned d = 1; d < 17; d++) {
        add(all, program, crash_spot(fault, program, d),
            fault->has_cycle    ? "cycle"
            : d < cause->depth  ? "between"
            : d == cause->depth ? "x"
                                : "caller",
            d);
        if (fault->has_cycle && d <= fault->frame_count)
            add(all, program, entry(program, fault->frames[d - 1]), "entry", d);
    }
    each_candidate (c, cause)
        add(all, program, on_stack(fault, program, c->place),
            (const char *[]){"constrain", "grow", "keep"}[c->action], 0);
    add(all, program, cause->passed.told, "passed", 0);
    add(all, program, (struct spot){cause->taken}, "taken", 0);
    add(all, program, on_stack(fault, program, cause->freeing_call), "fcall", 0);
    add(all, program, (struct spot){cause->refusal}, "refusal", 0);
    add(all, program, (struct spot){cause->test}, "test", 0);
    each_link (link, cause) {
        AUTO_FREE char *role =
            xformat("L%d-%s%s", link->side,
                    (const char *[]){"ret", "load", "store", "add", "set", "unset", "freed",
                                     "tested", "comp", "wrap", "alloc", "read", "lost"}[link->kind],
                    link->is_main ? "" : "~");
        add(all, program, link->told, role, link->is_nested);
    }
    return all;
}
