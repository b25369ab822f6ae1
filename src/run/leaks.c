#include "run/leaks.h"

#include "base/hash.h"
#include "base/text.h"
#include "crash/sanitizer.h"

void leaks_parse(const struct run *run, struct program *program, leaks_t *ret)
{
    AUTO_FREE char *text = xmemdup(run->output.items, run->output.count);
    for (char *nul = text; (nul = memchr(nul, '\0', text + run->output.count - nul));)
        *nul = ' ';
    bool is_in_stack = false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct report_frame frame;
        bool is_direct = text_starts(line, "Direct leak of ");
        if (is_direct || text_starts(line, "Indirect leak of ")) {
            vec_push(ret, {is_direct});
            is_in_stack = true;
        } else if (!is_in_stack || !sanitizer_parse_frame(line, &frame)) {
            is_in_stack = false;
        } else if (frame.module && vec_last(ret)->frame_count < LEAK_FRAMES) {
            struct leak *leak = vec_last(ret);
            place_t place =
                program_module(program, frame.module)->tag | place_address(frame.offset);
            if (program_is_own(program, place))
                leak->frames[leak->frame_count++] = place;
        }
    }
}

static uint64_t hash_leak(const struct leak *leak)
{
    return hash_bytes(0, leak->frames, leak->frame_count * sizeof *leak->frames);
}

/* The sanitizer's quick unwinder stops at the first function without a frame pointer. */
static bool is_cut_short(const leaks_t *leaks)
{
    vec_each (leak, leaks)
        if (leak->frame_count < 2)
            return true;
    return false;
}

static void free_output(struct run *run)
{
    vec_free(&run->output);
    vec_free(&run->printed);
}

/* Appends the leaks of a run of its own. */
static struct error *find_leaks(const struct plain_spec *spec, const struct run_request *request,
                                struct run *run, leaks_t *ret)
{
    crash_clear(&run->crash);
    TRY(plain_run(spec, request, run));
    if (run->outcome == OUTCOME_LEAK)
        leaks_parse(run, spec->target->program, ret);
    return NULL;
}

/* Many programs turn an empty input away before they do anything, so some nonsense is tried too. */
static struct error *measure(struct usual_leaks *usual, struct plain_spec spec,
                             struct run_request request)
{
    static uint8_t zeros[64];
    const bytes_t inputs[] = {{zeros, 0}, {zeros, sizeof zeros}};
    AUTO_VEC leaks_t leaks = {0};
    AUTO(free_output) struct run run = {0};
    for (request.input = inputs; request.input < inputs + COUNT_OF(inputs); request.input++) {
        spec.unwinds_fully = false;
        TRY(find_leaks(&spec, &request, &run, &leaks));
        spec.unwinds_fully = true;
        if (run.outcome == OUTCOME_LEAK)
            TRY(find_leaks(&spec, &request, &run, &leaks));
    }
    vec_each (leak, &leaks)
        map_add(&usual->stacks, hash_leak(leak));
    usual->is_measured = true;
    return NULL;
}

/* What is indirectly lost hangs from a direct leak, unless it is a ring. And the deeper a stack,
 * the more it owes to the input. */
static int compare_leaks(const struct usual_leaks *usual, const struct leak *a,
                         const struct leak *b)
{
    bool is_a_new = !map_find(&usual->stacks, hash_leak(a)),
         is_b_new = !map_find(&usual->stacks, hash_leak(b));
    return COMPARE(is_a_new, is_b_new)
               ?: COMPARE(a->is_direct, b->is_direct)
                      ?: COMPARE(a->frame_count, b->frame_count)
                             ?: COMPARE(hash_leak(a), hash_leak(b));
}

/* The full unwinder is too slow for every run. If it takes too long, the first report stands. */
static struct error *unwind_fully(struct plain_spec spec, const struct run_request *request,
                                  struct run *run, leaks_t *leaks)
{
    AUTO(free_output) struct run again = {0};
    AUTO_VEC leaks_t full = {0};
    spec.unwinds_fully = true;
    TRY(find_leaks(&spec, request, &again, &full));
    if (full.count) {
        vec_assign(leaks, full.items, full.count);
        vec_assign(&run->output, again.output.items, again.output.count);
        run->report_start = again.report_start;
    }
    return NULL;
}

struct error *leaks_choose(struct usual_leaks *usual, const struct plain_spec *spec,
                           const struct run_request *request, struct run *run)
{
    AUTO_VEC leaks_t leaks = {0};
    leaks_parse(run, spec->target->program, &leaks);
    if (!leaks.count)
        return NULL;
    if (is_cut_short(&leaks))
        TRY(unwind_fully(*spec, request, run, &leaks));
    if (leaks.count > 1 && !usual->is_measured)
        TRY(measure(usual, *spec, *request));
    const struct leak *best = leaks.items;
    vec_each (leak, &leaks)
        best = compare_leaks(usual, leak, best) > 0 ? leak : best;
    run->crash.frame_count = best->frame_count;
    memcpy(run->crash.frames, best->frames, best->frame_count * sizeof *best->frames);
    return NULL;
}
