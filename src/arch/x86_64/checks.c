/* A check is a branch with one side that goes straight to a sanitizer's report. For accesses under
 * 8 bytes, ASan puts another branch in front, whose slow side leads to such a check. */
#include "arch/x86_64/checks.h"

enum { MAX_PATH = 10 }; /* instructions, generous for register reloads */

static struct instruction *follow(const struct code *code, const struct instruction *instruction)
{
    switch (instruction->kind) {
    case INSTRUCTION_PLAIN:
    case INSTRUCTION_PADDING:
    case INSTRUCTION_COVERAGE:
        return code_next(code, instruction);
    case INSTRUCTION_JUMP:
        return code_find(code, instruction->target);
    default:
        return NULL;
    }
}

/* The branch or call that ends a short straight path on which no shadow memory is read. */
static struct instruction *path_end(const struct code *code, struct instruction *at)
{
    for (int i = 0; at && i < MAX_PATH && !(at->flags & USES_SHADOW); i++) {
        if (at->kind == INSTRUCTION_BRANCH || instruction_is_call(at))
            return at;
        at = follow(code, at);
    }
    return NULL;
}

static bool path_reaches(const struct code *code, struct instruction *at,
                         const struct instruction *goal)
{
    for (int i = 0; at && at != goal && i < MAX_PATH; i++)
        at = follow(code, at);
    return at && at == goal;
}

static void mark_path(const struct code *code, struct instruction *at,
                      const struct instruction *end)
{
    for (; at != end; at = follow(code, at))
        at->flags |= IS_CHECK;
}

static struct instruction *side(const struct code *code, const struct instruction *branch,
                                int taken)
{
    return taken ? code_find(code, branch->target) : code_next(code, branch);
}

static void recognize_report(const struct code *code, struct instruction *branch, int taken)
{
    struct instruction *start = side(code, branch, taken), *call = path_end(code, start);
    if (!call || !(call->flags & CALLS_REPORT))
        return;
    mark_path(code, start, call);
    call->flags |= IS_CHECK;
    branch->flags |= IS_CHECK;
    /* A report that returns goes back to the checked access. */
    struct instruction *after = code_next(code, call), *resume = side(code, branch, !taken);
    if (path_reaches(code, after, resume))
        mark_path(code, after, resume);
}

static void recognize_slow_path(const struct code *code, struct instruction *branch, int taken)
{
    struct instruction *start = side(code, branch, taken), *fast = side(code, branch, !taken);
    struct instruction *check = path_end(code, start);
    if (!check || check == branch || check->kind != INSTRUCTION_BRANCH ||
        !(check->flags & IS_CHECK))
        return;
    for (int way = 0; way < 2; way++) {
        struct instruction *after = side(code, check, way);
        if (path_reaches(code, after, fast)) {
            mark_path(code, start, check);
            mark_path(code, after, fast);
            branch->flags |= IS_CHECK;
        }
    }
}

static bool follows_shadow_read(const struct code *code, const struct instruction *branch)
{
    for (int i = 1; i <= MAX_PATH && branch - i >= code->instructions.items; i++) {
        if (branch[-i].kind != INSTRUCTION_PLAIN)
            return false;
        if (branch[-i].flags & USES_SHADOW)
            return true;
    }
    return false;
}

void checks_find_branches(const struct code *code, struct range function,
                          const struct instruction *report, u32s_t *ret)
{
    const struct instruction *end = vec_last(&code->instructions) + 1;
    for (const struct instruction *at = code_find(code, function.start);
         at && at < end && at->address < function.end; at++)
        if (at->kind == INSTRUCTION_BRANCH && at->flags & IS_CHECK &&
            (path_end(code, side(code, at, true)) == report ||
             path_end(code, side(code, at, false)) == report))
            vec_push(ret, at->address);
}

void checks_recognize(struct code *code)
{
    vec_each (branch, &code->instructions)
        for (int taken = 0; branch->kind == INSTRUCTION_BRANCH && taken < 2; taken++)
            recognize_report(code, branch, taken);
    vec_each (branch, &code->instructions)
        if (branch->kind == INSTRUCTION_BRANCH && !(branch->flags & IS_CHECK) &&
            follows_shadow_read(code, branch))
            for (int taken = 0; taken < 2; taken++)
                recognize_slow_path(code, branch, taken);
}
