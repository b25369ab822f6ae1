#include "base/text.h"
#include "explain/documents.h"
#include "ledger/census.h"
#include "ledger/folder.h"
#include "store/files.h"
#include "triage/reductions.h"

#include <inttypes.h>
#include <unistd.h>

static void copy_members(json_t *to, const json_t *from, const char *const *names)
{
    for (; *names; names++)
        json_object_set(to, *names, json_object_get(from, *names) ?: json_null());
}

static struct error *add_reproducer(struct triage *triage, const struct group *group, json_t *bug)
{
    const struct input *lead = &triage->inputs.items[group->lead];
    AUTO_VEC bytes_t original = {0};
    TRY(files_read(triage->store, lead->hash, &original));
    const bytes_t *bytes =
        json_is_true(json_object_get(group->dossier, "is_reduced")) ? &group->reduced : &original;
    AUTO_JSON json_t *reproducer = NULL;
    TRY(folder_write_group(triage->options->folder, group->id, triage->options->target.suffix,
                           bytes, &original, document_string(group->dossier, "report"),
                           &reproducer));
    AUTO_FREE char *path =
        folder_reproducer_path(triage->options->folder, group->id, triage->options->target.suffix);
    AUTO_FREE char *command = target_shell_command(triage->crew.target, path);
    copy_members(reproducer, group->dossier,
                 (const char *const[]){"blocks", "excerpts", "deciding", NULL});
    json_object_update_new(reproducer,
                           json_pack("{so sb si}", "command", document_text(command), "confirmed",
                                     json_is_true(json_object_get(group->dossier, "confirmed")),
                                     "original_blocks", lead->replay.blocks));
    json_object_set(bug, "reproducer", reproducer);
    return NULL;
}

static struct error *add_bug(struct triage *triage, const struct group *group, bool is_provisional,
                             json_t *bugs)
{
    const struct input *lead = &triage->inputs.items[group->lead];
    AUTO_JSON json_t *crash = json_incref(json_object_get(group->dossier, "crash"));
    if (!crash)
        TRY(results_get_crash(triage->store, lead->known->key, &crash));
    json_t *bug = json_pack("{ss}", "id", group->id.text);
    json_array_append_new(bugs, bug);
    json_object_update_new(
        bug, document_bug(crash, lead->replay.outcome, lead->origin ? lead->origin->depth : 1));
    json_object_update_new(bug,
                           json_pack("{sf sb so}", "rate", lead->replay.rate, "new", group->is_new,
                                     "lead", json_sprintf("%016" PRIx64, lead->hash)));
    if (is_provisional)
        return NULL;
    copy_members(
        bug, group->dossier,
        (const char *const[]){"allocation_stack", "free_stack", "suspects", "graph", NULL});
    json_object_set_new(bug, "evidence", evidence_describe(triage, group));
    return add_reproducer(triage, group, bug);
}

static struct error *store_verdicts(struct triage *triage)
{
    AUTO_FREE const struct group **groups = xcalloc(triage->inputs.count, sizeof(struct group *));
    vec_each (group, &triage->groups)
        vec_each (member, &group->members)
            groups[*member] = group;
    for (size_t i = 0; i < triage->inputs.count; i++) {
        const struct input *input = &triage->inputs.items[i];
        struct verdict verdict = {input->hash, input->replay.outcome, input->replay.rate,
                                  input->known ? input->known->key : 0,
                                  groups[i] ? groups[i]->id : (struct bug_id){""}};
        TRY(results_set_verdict(triage->store, &verdict));
    }
    return NULL;
}

static json_t *describe_triage(const struct triage *triage, bool is_provisional)
{
    const struct triage_options *options = triage->options;
    AUTO_FREE char *command = text_shell_command(options->target.command),
                   *directory = getcwd(NULL, 0);
    return json_pack("{ss so so so sI sI sf so ss sO}", "igor", IGOR_VERSION, "command",
                     document_text(command), "directory", document_text(directory), "method",
                     document_text(options->method.name), "seed", (json_int_t)options->seed,
                     "effort", (json_int_t)options->effort, "timeout", options->target.timeout,
                     "suffix", document_text(options->target.suffix), "state",
                     is_provisional       ? "provisional"
                     : triage->is_partial ? "partial"
                                          : "final",
                     "notes", triage->notes);
}

/* The matrix of similarities is in the order in which the groups are shown, which goes by files. */
static struct error *order_as_stored(struct triage *triage)
{
    AUTO_JSON json_t *stored = NULL;
    TRY(results_list_bugs(triage->store, false, &stored));
    struct group *groups = triage->groups.items;
    for (size_t i = 0; groups && i < MIN(json_array_size(stored), triage->groups.count); i++)
        for (size_t j = i; j < triage->groups.count; j++)
            if (!strcmp(groups[j].id.text, document_string(json_array_get(stored, i), "id"))) {
                struct group moved = groups[i];
                groups[i] = groups[j];
                groups[j] = moved;
                break;
            }
    return NULL;
}

struct error *publish_groups(struct triage *triage, bool is_provisional)
{
    AUTO_JSON json_t *bugs = json_array();
    AUTO_JSON json_t *side_findings = NULL;
    AUTO_JSON json_t *summary = describe_triage(triage, is_provisional);
    vec_each (group, &triage->groups)
        TRY(add_bug(triage, group, is_provisional, bugs));
    TRY(reductions_publish_side(triage, &side_findings));
    document_add_sources(side_findings);
    TRY(store_hold(triage->store));
    TRY(store_verdicts(triage));
    TRY(census_store_bugs(triage->store, bugs));
    TRY(order_as_stored(triage));
    json_object_set(summary, "side_findings", side_findings);
    json_object_set_new(summary, "similarity", evidence_similarities(triage));
    TRY(store_set(triage->store, "summary", summary));
    return store_commit(triage->store);
}
