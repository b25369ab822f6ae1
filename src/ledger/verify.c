#include "ledger/verify.h"

#include "base/hash.h"
#include "base/progress.h"
#include "explain/documents.h"
#include "run/crew.h"
#include "run/judge.h"
#include "store/files.h"

struct verifier {
    struct store *store;
    verdicts_t verdicts;
    struct fate *fates; /* by verdict */
    struct map depths;  /* the hash of a bug's id to its depth */
    struct crew crew;
};

static void verifier_free(struct verifier *verifier)
{
    crew_deinit(&verifier->crew);
    map_free(&verifier->depths);
    vec_free(&verifier->verdicts);
}

/* Which of these a stray access turns out to be depends on the layout of memory. */
static const char *family(const char *kind)
{
    bool is_access = strstr(kind, "buffer-") || strstr(kind, "-use-after-") ||
                     !strcmp(kind, KIND_SEGV) || !strcmp(kind, KIND_NULL) ||
                     !strcmp(kind, "unknown-crash") || !strcmp(kind, "bus-error");
    return is_access ? KIND_SEGV : kind;
}

static bool has_function(const json_t *stack, const char *function)
{
    size_t index;
    const json_t *frame;
    json_array_foreach (stack, index, frame)
        if (!strcmp(document_string(frame, "function"), function))
            return true;
    return false;
}

/* Lines move with every edit, so only the names of the functions at fault are compared; and
 * without symbols not even those. */
static bool is_same_crash(const json_t *before, const json_t *after, size_t depth)
{
    const json_t *old = json_object_get(before, "stack"), *now = json_object_get(after, "stack");
    const char *kind = document_string(after, "kind");
    if (strcmp(family(document_string(before, "kind")), family(kind)) != 0)
        return false;
    for (size_t i = 0; i < MIN(depth, MIN(json_array_size(old), json_array_size(now))); i++) {
        const char *was = document_string(json_array_get(old, i), "function"),
                   *is = document_string(json_array_get(now, i), "function");
        if (!strstr(was, "+0x") && !strstr(is, "+0x") &&
            (strcmp(kind, KIND_STACK_OVERFLOW) ? strcmp(was, is) != 0 : !has_function(old, is)))
            return false;
    }
    return true;
}

static struct error *compare(struct verifier *verifier, const struct verdict *verdict,
                             const struct judgement *judgement, struct fate *ret)
{
    if (!outcome_is_bug(judgement->outcome)) {
        ret->result = judgement->outcome == OUTCOME_PASSED    ? FATE_FIXED
                      : judgement->outcome == OUTCOME_TIMEOUT ? FATE_TIMEOUT
                      : judgement->outcome == OUTCOME_OOM     ? FATE_OOM
                                                              : FATE_ERROR;
        return NULL;
    }
    AUTO_JSON json_t *before = NULL;
    AUTO_JSON json_t *after = document_crash(&judgement->crash, verifier->crew.target->program);
    TRY(results_get_crash(verifier->store, verdict->crash, &before));
    size_t depth = MAX(map_get(&verifier->depths, hash_text(0, verdict->bug.text)), 1);
    ret->result = before && is_same_crash(before, after, depth) ? FATE_SAME : FATE_DIFFERENT;
    if (ret->result == FATE_DIFFERENT) {
        AUTO_JSON json_t *bug = document_bug(after, judgement->outcome, 1);
        ret->title = xstrdup(document_string(bug, "title"));
    }
    return NULL;
}

static struct error *verify_content(void *context, size_t index, struct runner *runner)
{
    struct verifier *verifier = context;
    const struct verdict *verdict = &verifier->verdicts.items[index];
    AUTO_VEC bytes_t input = {0};
    AUTO(judgement_free) struct judgement judgement = {0};
    TRY(files_read(verifier->store, verdict->hash, &input));
    /* Leaks are looked for only where they were the bug: a crash may have hidden an old one. */
    struct judge_options options = {
        verdict->outcome == OUTCOME_FLAKY ? judge_tries_for(verdict->rate) : 0,
        .finds_leaks = verdict->outcome == OUTCOME_LEAK};
    TRY(judge_input(runner, &input, options, &judgement));
    return compare(verifier, verdict, &judgement, &verifier->fates[index]);
}

/* A target that never reads its input would make every bug look fixed. */
static void warn_of_other_delivery(const struct target *target, const json_t *summary)
{
    const char *before = document_string(summary, "command");
    if (strstr(before, "@@") && !target->takes_path && !target->is_libfuzzer)
        progress_say("warning: the triage ran '%s', but this command has no @@, so the input goes "
                     "to standard input",
                     before);
}

struct error *verify_run(const struct verify_options *options, struct store *store,
                         struct verification *ret)
{
    AUTO(verifier_free) struct verifier verifier = {store};
    const struct report *report = &ret->report;
    size_t index;
    json_t *group;
    json_array_foreach (report->groups, index, group)
        *map_at(&verifier.depths, hash_text(0, document_string(group, "id"))) =
            json_integer_value(json_object_get(group, "depth"));
    TRY(results_list_verdicts(store, &verifier.verdicts));
    vec_each (verdict, &verifier.verdicts)
        vec_push(&ret->fates, {verdict->hash, verdict->bug, FATE_ERROR});
    verifier.fates = ret->fates.items;
    TRY(crew_init(&verifier.crew, &options->target, options->workers));
    warn_of_other_delivery(verifier.crew.target, report->summary);
    return crew_run(&verifier.crew, "verify", verifier.verdicts.count, verify_content, &verifier);
}
