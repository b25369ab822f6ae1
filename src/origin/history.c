#include "origin/history.h"

void history_free(struct history *history)
{
    map_each (entry, &history->effects)
        free((void *)entry->value);
    map_free(&history->effects);
    vec_free(&history->moments);
}

static const struct effect *effect_of(struct history *history, const struct step *step)
{
    uint64_t *known = map_at(&history->effects, (uintptr_t)step->instruction);
    if (!*known) {
        struct effect *effect = xcalloc(1, sizeof *effect);
        effect_decode(step, effect);
        *known = (uintptr_t)effect;
    }
    return (const struct effect *)*known;
}

/* Goes by the stack pointer, not by pairs of call and ret, which tail calls, callbacks and longjmp
 * would break. */
static void place_in_calls(struct history *history, const struct moment *newer,
                           struct moment *moment)
{
    uint64_t stack = moment->step.registers[RSP], newer_stack = newer->step.registers[RSP];
    const struct instruction *instruction = moment->step.instruction;
    bool is_call = instruction_is_call(instruction);
    moment->returns = newer_stack > stack && (instruction_ends_path(instruction) || is_call);
    if (moment->returns && !newer->is_nested)
        history->caller_stack = newer_stack;
    moment->is_nested = moment->returns || (newer->is_nested && stack < history->caller_stack);
    moment->opens_frame = is_call && !moment->is_nested && stack > history->highest_stack;
    moment->level = newer->level + moment->opens_frame;
}

const struct moment *history_at(struct history *history, size_t age)
{
    vec_reserve(&history->moments, AGENT_LANE_STEPS);
    while (history->moments.count <= age) {
        struct moment moment = {0};
        if (!runner_step(history->runner, history->moments.count, &moment.step))
            return NULL;
        moment.effect = effect_of(history, &moment.step);
        if (history->moments.count)
            place_in_calls(history, vec_last(&history->moments), &moment);
        history->highest_stack = MAX(history->highest_stack, moment.step.registers[RSP]);
        vec_push(&history->moments, moment);
    }
    return &history->moments.items[age];
}

size_t history_caller(struct history *history, size_t age)
{
    uint64_t highest = history_at(history, age)->step.registers[RSP];
    for (const struct moment *moment; (moment = history_at(history, ++age));) {
        if (instruction_is_call(moment->step.instruction) && moment->step.registers[RSP] > highest)
            return age;
        highest = MAX(highest, moment->step.registers[RSP]);
    }
    return 0;
}

size_t history_anchor(struct history *history, size_t age)
{
    for (const struct moment *moment; (moment = history_at(history, age)); age++)
        if (!moment->is_nested)
            return age;
    return 0;
}

bool history_is_untraced_call(struct history *history, size_t age)
{
    const struct moment *moment = history_at(history, age);
    if (!age || !(instruction_is_call(moment->step.instruction) || moment->returns))
        return false;
    return moment->step.instruction->kind != INSTRUCTION_STOP &&
           history_at(history, age - 1)->step.registers[RSP] >= moment->step.registers[RSP];
}
