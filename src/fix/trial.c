#include "fix/trial.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "report/format.h"

#include <inttypes.h>

char *trial_key(const struct trials *trials, const json_t *bug, uint64_t subject)
{
    const char *id = document_string(bug, "id");
    uint64_t inputs = 0;
    vec_each (row, &trials->report.rows)
        inputs += strcmp(row->bug.text, id) ? 0 : row->hash;
    return xformat("%s %016" PRIx64, id, hash_number(subject, inputs));
}

/* Takes `verdict`. */
static void give_all(const json_t *bugs, json_t *verdict, json_t *ret)
{
    for (size_t i = 0; i < json_array_size(bugs); i++)
        json_object_set(ret, document_string(json_array_get(bugs, i), "id"), verdict);
    json_decref(verdict);
}

static json_t *describe_failed_build(const char *failure)
{
    size_t length = strcspn(failure, "\n");
    const char *output = failure + length + (failure[length] == '\n'),
               *error = strstr(output, "error: ") ?: "";
    AUTO_FREE char *inert = text_inert(output, strlen(output), TEXT_LINES),
                   *reason = xformat("the build %.*s%s%.*s", (int)length, failure,
                                     *error ? ": " : "", (int)strcspn(error, "\n"), error);
    return json_pack("{ss so ss}", "objection", "build", "reason", document_text(reason), "output",
                     inert);
}

/* An input that verify has found would go with the scratch folder, so it moves beside the patches.
 * The caller frees *ret, the reason with the new path. */
static struct error *keep_found_input(const struct trials *trials, const json_t *group, char **ret)
{
    const char *saved = document_string(group, "saved"), *reason = document_string(group, "reason"),
               *mention = *saved ? strstr(reason, saved) : NULL;
    if (!mention) {
        *ret = xstrdup(*reason ? reason : document_string(group, "status"));
        return NULL;
    }
    AUTO_VEC bytes_t input = {0};
    TRY(file_read(saved, SIZE_MAX, &input));
    AUTO_FREE char *path = xformat(
        "%s/patches/%s-%08" PRIx32 "%s", trials->workshop.tree.output, document_string(group, "id"),
        (uint32_t)hash_bytes(0, input.items, input.count), strchr(path_name(saved), '.') ?: "");
    *ret = xformat("%.*s%s%s", (int)(mention - reason), reason, path, mention + strlen(saved));
    return path_is_taken(path) ? NULL : file_write(path, input.items, input.count);
}

static json_t *read_verdict(const struct trials *trials, const json_t *group, const char *given)
{
    const char *status = document_string(group, "status");
    bool is_shown = member_count(group, "same") || !strcmp(status, "still failing");
    AUTO_FREE char *reason =
        xformat("%s%s", given,
                is_shown && trials->workshop.was_idle && trials->workshop.tree.applied.edits.count
                    ? " The build wrote no file, so it may not know of the changed one."
                    : "");
    return json_pack("{sb sb ss so sO*}", "accepted", member_flag(group, "accepted"), "shown",
                     is_shown, "objection", document_string(group, "objection"), "reason",
                     document_text(reason), "tried", json_object_get(group, "tried"));
}

static words_t list_arguments(const struct trials *trials, const json_t *bugs)
{
    static const char *const start[] = {"/proc/self/exe", "verify", "--format=json",
                                        "--stop-early"};
    words_t words = {0};
    vec_append(&words, start, COUNT_OF(start));
    vec_append(&words, trials->verify_options->items, trials->verify_options->count);
    if (!trials->workshop.tree.applied.edits.count)
        vec_push(&words, "--bisect"); /* only the replay is of use */
    for (size_t i = 0; i < json_array_size(bugs); i++) {
        vec_push(&words, "--group");
        vec_push(&words, document_string(json_array_get(bugs, i), "id"));
    }
    vec_push(&words, trials->workshop.tree.output);
    vec_push(&words, "--");
    if (!trials->finds_targets)
        vec_append(&words, trials->workshop.target.items, trials->workshop.target.count);
    vec_push(&words, NULL);
    return words;
}

/* The last message of an igor that failed. */
static const char *last_message(const char *errors)
{
    static const char lead[] = "igor: ";
    for (const char *next; (next = strstr(errors, lead));)
        errors = next + strlen(lead);
    return errors;
}

static struct error *verify(struct trials *trials, const json_t *bugs, json_t *ret)
{
    struct workshop *workshop = &trials->workshop;
    AUTO_VEC words_t arguments = list_arguments(trials, bugs);
    AUTO_FREE char *output = path_join(workshop->janitor->scratch, "verdicts"),
                   *tmpdir = xformat("TMPDIR=%s", workshop->janitor->scratch);
    const struct job job = {arguments.items, workshop->tree.root, .output = output,
                            .variables = (const char *[]){tmpdir, NULL}};
    AUTO(job_result_free) struct job_result result = {0};
    TRY(job_run(workshop->janitor, &job, &result));
    AUTO_JSON json_t *answer = json_load_file(output, 0, NULL);
    const char *message = answer ? "verify has no input of it" : last_message(result.errors);
    if (!answer && !workshop->tree.applied.edits.count)
        return error_create("cannot verify the unpatched build: %s", message);
    give_all(bugs,
             json_pack("{ss so}", "objection", "unverified", "reason", document_text(message)),
             ret);
    size_t index;
    const json_t *group;
    json_array_foreach (json_object_get(answer, "groups"), index, group) {
        AUTO_FREE char *reason = NULL;
        TRY(keep_found_input(trials, group, &reason));
        json_object_set_new(ret, document_string(group, "id"), read_verdict(trials, group, reason));
    }
    return NULL;
}

/* What may be the fault of the moment or of the set-up is judged again in the next run. */
static bool is_lasting(const struct patch *patch, const json_t *verdict)
{
    if (!patch->edits.count)
        return member_flag(verdict, "shown");
    return strcmp(document_string(verdict, "objection"), "unverified") != 0;
}

struct error *trial_judge(struct trials *trials, const struct patch *patch, const json_t *bugs,
                          json_t **ret)
{
    AUTO_JSON json_t *unjudged = json_array();
    size_t index;
    json_t *bug;
    *ret = json_object();
    json_array_foreach (bugs, index, bug) {
        AUTO_FREE char *key = trial_key(trials, bug, patch_hash(patch));
        json_t *verdict = json_object_get(trials->journal.verdicts, key);
        if (verdict)
            json_object_set(*ret, document_string(bug, "id"), verdict);
        else
            json_array_append(unjudged, bug);
    }
    if (!json_array_size(unjudged))
        return NULL;
    AUTO_FREE char *failure = NULL;
    TRY(workshop_build(&trials->workshop, patch, &failure));
    if (failure)
        give_all(unjudged, describe_failed_build(failure), *ret);
    else
        TRY(verify(trials, unjudged, *ret));
    json_array_foreach (unjudged, index, bug) {
        AUTO_FREE char *key = trial_key(trials, bug, patch_hash(patch));
        json_t *verdict = json_object_get(*ret, document_string(bug, "id"));
        if (is_lasting(patch, verdict))
            json_object_set(trials->journal.verdicts, key, verdict);
    }
    return journal_save(&trials->journal);
}

struct error *trial_judge_one(struct trials *trials, const struct patch *patch, const json_t *bug,
                              json_t **ret)
{
    AUTO_JSON json_t *bugs = json_pack("[O]", bug);
    AUTO_JSON json_t *verdicts = NULL;
    TRY(trial_judge(trials, patch, bugs, &verdicts));
    *ret = json_incref(json_object_get(verdicts, document_string(bug, "id")));
    return NULL;
}
