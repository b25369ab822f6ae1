#include "violation/encoding.h"

#include "arch/x86_64/effect.h"

void code_point(struct codec *codec, struct point *point)
{
    CODE(codec, point->place);
    CODE(codec, point->caller);
    CODE(codec, point->reg);
    CODE(codec, point->size);
    CODE(codec, point->is_after);
    codec_require(codec, point->reg < FIRST_VECTOR + VECTOR_COUNT || point->reg == NO_REGISTER);
}

static void code_spot(struct codec *codec, struct spot *spot)
{
    CODE(codec, spot->place);
    CODE(codec, spot->level);
}

void code_link(struct codec *codec, struct link *link)
{
    code_point(codec, &link->point);
    CODE(codec, link->value);
    code_spot(codec, &link->told);
    CODE(codec, link->count);
    CODE(codec, link->pass);
    CODE(codec, link->time);
    CODE(codec, link->offset);
    CODE_BELOW(codec, link->kind, LINK_KIND_COUNT);
    CODE_AT_MOST(codec, link->side, SIDE_OBJECT);
    CODE(codec, link->size);
    CODE(codec, link->user);
    CODE(codec, link->depth);
    CODE(codec, link->is_nested);
    CODE(codec, link->is_main);
    codec_require(codec, link->user < CAUSE_LINKS || link->user == NO_LINK);
}

/* A repair compares nothing, so it has no `plus` or `against`. */
static void code_candidate(struct codec *codec, struct candidate *candidate)
{
    CODE(codec, candidate->key);
    CODE(codec, candidate->place);
    CODE(codec, candidate->line);
    CODE_BELOW(codec, candidate->action, ACTION_COUNT);
    code_point(codec, &candidate->patch.point);
    CODE_AT_MOST(codec, candidate->patch.action, PATCH_REVIVE);
    CODE(codec, candidate->patch.low);
    CODE(codec, candidate->patch.high);
    CODE(codec, candidate->patch.value);
}

static void code_crash(struct codec *codec, struct crash *crash)
{
    codec_text(codec, crash->kind, sizeof crash->kind);
    codec_text(codec, crash->message, sizeof crash->message);
    CODE(codec, crash->signal);
    CODE_AT_MOST(codec, crash->access, ACCESS_WRITE);
    CODE(codec, crash->address);
    CODE(codec, crash->size);
    CODE(codec, crash->has_cycle);
    CODE(codec, crash->is_in_loop);
    CODE(codec, crash->sanitizer);
    CODE(codec, crash->other);
    CODE(codec, crash->lacks_lock);
    CODE_AT_MOST(codec, crash->frame_count, CRASH_MAX_FRAMES);
    for (size_t i = 0; i < crash->frame_count; i++)
        CODE(codec, crash->frames[i]);
}

static void code_violation(struct codec *codec, struct violation *violation)
{
    CODE_BELOW(codec, violation->kind, VIOLATION_KIND_COUNT);
    CODE(codec, violation->place);
    CODE(codec, violation->other);
    CODE(codec, violation->level);
    CODE(codec, violation->time);
    CODE(codec, violation->is_test);
    CODE(codec, violation->is_release);
    for (size_t i = 0; i < 2; i++) {
        codec_text(codec, violation->names[i], sizeof violation->names[i]);
        CODE(codec, violation->wrap.operands[i]);
    }
    CODE(codec, violation->wrap.result);
    CODE(codec, violation->wrap.sign);
    CODE(codec, violation->wrap.size);
}

static void code_cause(struct codec *codec, void *value)
{
    struct cause *cause = value;
    CODE_BELOW(codec, cause->flaw, FLAW_COUNT);
    code_violation(codec, &cause->violation);
    CODE(codec, cause->depth);
    CODE(codec, cause->helpers);
    CODE(codec, cause->has_gap);
    CODE(codec, cause->is_too_long);
    CODE(codec, cause->is_produced_in_bulk);
    uint64_t *const numbers[] = {&cause->test,          &cause->taken,      &cause->freeing_call,
                                 &cause->violation.key, &cause->writer,     &cause->producer,
                                 &cause->arrival,       &cause->arrivals,   &cause->blocks,
                                 &cause->block_start,   &cause->block_size, &cause->rounds_left,
                                 &cause->chooser,       &cause->refusal};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        CODE(codec, *numbers[i]);
    CODE(codec, cause->offset);
    code_link(codec, &cause->access);
    code_link(codec, &cause->length);
    code_link(codec, &cause->object);
    code_link(codec, &cause->passed);
    for (size_t i = 0; i < CAUSE_CHANGES; i++) {
        code_spot(codec, &cause->changes[i].spot);
        CODE(codec, cause->changes[i].is_release);
    }
    CODE_AT_MOST(codec, cause->link_count, CAUSE_LINKS);
    for (size_t i = 0; i < cause->link_count; i++)
        code_link(codec, &cause->links[i]);
    CODE_AT_MOST(codec, cause->candidate_count, CAUSE_CANDIDATES);
    for (size_t i = 0; i < cause->candidate_count; i++)
        code_candidate(codec, &cause->candidates[i]);
    code_crash(codec, &cause->stray);
}

const struct encoding CAUSE_ENCODING = {"cause", 6, sizeof(struct cause), code_cause};
