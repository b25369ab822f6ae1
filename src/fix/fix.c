#include "fix/fix.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/progress.h"
#include "base/text.h"
#include "fix/diffs.h"
#include "fix/headers.h"
#include "fix/search.h"
#include "ledger/decide.h"
#include "ledger/project.h"
#include "report/format.h"
#include "report/view.h"

#define ALL "all"

struct fixer {
    const struct fix_options *options;
    struct trials trials;
    json_t *asked;     /* the bugs to patch, worst first */
    json_t *unpatched; /* by id, the verdict on the unpatched build */
    json_t *shown;     /* the bugs that this build shows, asked for or not */
    /* By id, the patches of this run. Beside what search.h lists, each has `cures`, the ids of the
     * other bugs that it cures, and `is_one_change`. */
    json_t *patches;
};

static void fixer_free(struct fixer *fixer)
{
    json_decref(fixer->asked);
    json_decref(fixer->unpatched);
    json_decref(fixer->shown);
    json_decref(fixer->patches);
    workshop_deinit(&fixer->trials.workshop);
    journal_close(&fixer->trials.journal);
    report_deinit(&fixer->trials.report);
}

static const char *id_of(const json_t *bug)
{
    return document_string(bug, "id");
}

static int weight_of(const json_t *bug)
{
    const char *level = document_string(json_object_get(bug, "severity"), "level");
    return !strcmp(level, "high") ? 2 : !strcmp(level, "medium");
}

static void ask_for(struct fixer *fixer, json_t *bug)
{
    size_t place = json_array_size(fixer->asked);
    while (place && weight_of(json_array_get(fixer->asked, place - 1)) < weight_of(bug))
        place--;
    if (!document_lists(fixer->asked, id_of(bug)))
        json_array_insert(fixer->asked, place, bug);
}

/* A harness that has the bug and, as `is_given` says, is or is not among those to run; or NULL. */
static const char *find_harness(const struct fixer *fixer, const json_t *bug, bool is_given)
{
    size_t index;
    const json_t *part;
    json_array_foreach (json_object_get(bug, "harnesses"), index, part)
        if (view_is_open(part) &&
            strings_contain(&fixer->options->harnesses, document_string(part, "name")) == is_given)
            return document_string(part, "name");
    return NULL;
}

static struct error *check_harnesses(const struct fixer *fixer)
{
    size_t index;
    const json_t *bug;
    json_array_foreach (fixer->asked, index, bug) {
        const char *missing = find_harness(fixer, bug, false);
        if (missing)
            return error_usage("the harness %s has %s too, and must test its patch; add --harness "
                               "%s=PATH",
                               missing, id_of(bug), missing);
    }
    return NULL;
}

static struct error *choose_bugs(struct fixer *fixer)
{
    const struct report *report = &fixer->trials.report;
    size_t index;
    json_t *bug;
    vec_each (name, &fixer->options->groups) {
        TRY(report_find_group(report, *name, &bug));
        ask_for(fixer, bug);
    }
    json_array_foreach (report->groups, index, bug)
        if (!fixer->options->groups.count && !member_flag(bug, "ignored") &&
            (!fixer->options->harnesses.count || find_harness(fixer, bug, true)))
            ask_for(fixer, bug);
    return check_harnesses(fixer);
}

/* All that a verdict rests on, but for the patch and the bug. */
static uint64_t hash_context(const struct fixer *fixer)
{
    static const char *const variables[] = {"CC",       "CXX",     "CFLAGS",      "CXXFLAGS",
                                            "CPPFLAGS", "LDFLAGS", "ASAN_OPTIONS"};
    const struct workshop *workshop = &fixer->trials.workshop;
    uint64_t hash = hash_text(workshop->tree.fingerprint, workshop->options.build);
    hash = hash_bytes(hash, &workshop->options.timeout, sizeof workshop->options.timeout);
    hash = hash_number(hash, (uint64_t)file_time("/proc/self/exe"));
    vec_each (word, &workshop->target)
        hash = hash_text(hash, *word);
    vec_each (word, &fixer->options->verify_options)
        hash = text_starts(*word, "--jobs") ? hash : hash_text(hash, *word);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        hash = hash_text(hash, getenv(variables[i]) ?: "");
    return hash;
}

static struct error *set_up(struct fixer *fixer)
{
    const struct fix_options *options = fixer->options;
    struct trials *trials = &fixer->trials;
    TRY(journal_open(&trials->journal, options->folder));
    TRY(journal_check_patch(&trials->journal, ALL));
    for (size_t i = 0; i < json_array_size(fixer->asked); i++)
        TRY(journal_check_patch(&trials->journal, id_of(json_array_get(fixer->asked, i))));
    TRY(workshop_init(&trials->workshop, &options->workshop, options->folder));
    journal_set_context(&trials->journal, hash_context(fixer));
    return NULL;
}

/* A patch can be credited only with a bug that is there without it. */
static struct error *judge_unpatched(struct fixer *fixer)
{
    AUTO_JSON json_t *bugs = json_copy(fixer->asked);
    size_t index;
    json_t *bug;
    json_array_foreach (fixer->trials.report.groups, index, bug)
        if (!document_lists(bugs, id_of(bug)) && !member_flag(bug, "ignored") &&
            (!document_is_limit(bug) || json_object_get(fixer->trials.journal.patches, id_of(bug))))
            json_array_append(bugs, bug);
    TRY(trial_judge(&fixer->trials, &(struct patch){0}, bugs, &fixer->unpatched));
    json_array_foreach (bugs, index, bug)
        if (member_flag(json_object_get(fixer->unpatched, id_of(bug)), "shown"))
            json_array_append(fixer->shown, bug);
    if (document_lists(fixer->asked, id_of(json_array_get(fixer->shown, 0))))
        return NULL;
    return error_create("the unpatched build does not show %s, so no patch could be tested. Build "
                        "the sources that were fuzzed, with the same sanitizers, and give the "
                        "target the same arguments. The triage ran: %s",
                        json_array_size(fixer->asked) > 1 ? "any of the bugs" : "the bug",
                        document_string(fixer->trials.report.summary, "command"));
}

/* Takes `header`. */
static struct error *write_patch(struct fixer *fixer, const char *name, char *header,
                                 const struct patch *patch, size_t *ret_places)
{
    size_t start = strlen(header);
    bytes_t text = {(uint8_t *)header, start, start};
    struct error *error = diff_print(&fixer->trials.workshop, patch, &text);
    AUTO_FREE char *whole = text_finish(&text);
    *ret_places = diff_count_places(whole + start);
    return error ?: journal_write_patch(&fixer->trials.journal, name, whole);
}

static struct error *find_cures(struct fixer *fixer, const json_t *bug, const struct patch *patch,
                                json_t *ret)
{
    AUTO_JSON json_t *verdicts = NULL;
    TRY(trial_judge(&fixer->trials, patch, fixer->shown, &verdicts));
    for (size_t i = 0; i < json_array_size(fixer->shown); i++) {
        const char *id = id_of(json_array_get(fixer->shown, i));
        if (strcmp(id, id_of(bug)) != 0 && member_flag(json_object_get(verdicts, id), "accepted"))
            json_array_append_new(ret, json_string(id));
    }
    return NULL;
}

static struct error *keep(struct fixer *fixer, const json_t *bug, json_t *found)
{
    AUTO(patch_free) struct patch patch = {0};
    patch_add_json(&patch, json_object_get(found, "edits"));
    json_object_set(fixer->trials.journal.patches, id_of(bug), found);
    json_object_set_new(found, "cures", json_array());
    TRY(find_cures(fixer, bug, &patch, json_object_get(found, "cures")));
    size_t places;
    TRY(write_patch(fixer, id_of(bug), header_of_patch(bug, found), &patch, &places));
    json_object_set_new(found, "is_one_change", json_boolean(places == 1));
    json_object_set(fixer->patches, id_of(bug), found);
    return NULL;
}

/* Takes up a patch that is known already, if it holds for this bug. */
static struct error *adopt(struct fixer *fixer, const json_t *bug, json_t *known,
                           struct search *ret)
{
    AUTO(patch_free) struct patch patch = {0};
    AUTO_JSON json_t *verdict = NULL;
    patch_add_json(&patch, json_object_get(known, "edits"));
    TRY(trial_judge_one(&fixer->trials, &patch, bug, &verdict));
    if (member_flag(verdict, "accepted")) {
        ret->found = json_copy(known);
        json_object_set(ret->found, "tried", json_object_get(verdict, "tried") ?: json_null());
    }
    return NULL;
}

/* Who writes the patches, without what the command may hold of secrets. */
static json_t *name_author(const struct fix_options *options)
{
    return json_integer(options->with ? (json_int_t)(hash_text(0, options->with) >> 1) : 0);
}

static struct error *search_for(struct fixer *fixer, const json_t *bug, struct search *ret)
{
    if (!document_lists(fixer->shown, id_of(bug))) {
        vec_push(&ret->failures, xstrdup("the unpatched build does not show it"));
        return NULL;
    }
    /* To remove a patch's file is to ask for a new one. */
    json_t *earlier = json_object_get(fixer->trials.journal.patches, id_of(bug)), *other;
    AUTO_JSON json_t *author = name_author(fixer->options);
    AUTO_FREE char *path = journal_patch_path(&fixer->trials.journal, id_of(bug));
    if (json_equal(json_object_get(earlier, "author"), author) && path_is_taken(path))
        TRY(adopt(fixer, bug, earlier, ret));
    const char *id;
    json_object_foreach (fixer->patches, id, other)
        if (!ret->found)
            TRY(adopt(fixer, bug, other, ret));
    if (ret->found)
        return NULL;
    return fixer->options->with ? search_with(ret, &fixer->trials, bug, fixer->options->with)
                                : search_proposals(ret, &fixer->trials, bug);
}

static void print_failure(const char *failure)
{
    AUTO_FREE char *lines = xstrdup(failure);
    char *rest = lines;
    AUTO_FREE char *first = text_line(strsep(&rest, "\n"));
    format_wrapped(stdout, printf("  - "), first);
    while (rest)
        styled_line(stdout, STYLE_DIM, "      %s", strsep(&rest, "\n"));
}

static void print_outcome(const struct fixer *fixer, const json_t *bug, const struct search *search)
{
    styled_print(stdout, STYLE_CYAN, "%s", id_of(bug));
    styled_line(stdout, STYLE_BOLD, "  %s", document_string(bug, "title"));
    if (search->found) {
        AUTO_FREE char *path = journal_patch_path(&fixer->trials.journal, id_of(bug));
        styled_line(stdout, STYLE_PLAIN, "  %s: %s", path,
                    document_string(search->found, "summary"));
        const json_t *cures = json_object_get(search->found, "cures");
        for (size_t i = 0; i < json_array_size(cures); i++)
            printf("  It also cures %s.\n", json_string_value(json_array_get(cures, i)));
    } else {
        styled_line(stdout, STYLE_YELLOW, "  No patch:");
        vec_each (failure, &search->failures)
            print_failure(*failure);
    }
    putchar('\n');
    fflush(stdout);
}

static struct error *fix_bug(struct fixer *fixer, const json_t *bug)
{
    AUTO(search_free) struct search search = {0};
    TRY(search_for(fixer, bug, &search));
    if (search.found) {
        json_object_set_new(search.found, "author", name_author(fixer->options));
        TRY(keep(fixer, bug, search.found));
    }
    print_outcome(fixer, bug, &search);
    return NULL;
}

/* *ret_reason stays NULL if the bugs' patches hold together, and else the caller frees it. */
static struct error *try_together(struct fixer *fixer, const json_t *bugs, struct patch *ret,
                                  char **ret_reason)
{
    size_t index;
    json_t *bug, *verdict;
    json_array_foreach (bugs, index, bug) {
        const json_t *patch = json_object_get(fixer->trials.journal.patches, id_of(bug));
        if (!patch_add_json(ret, json_object_get(patch, "edits"))) {
            *ret_reason = xstrdup("it changes the same text as another patch.");
            return NULL;
        }
    }
    AUTO_JSON json_t *verdicts = NULL;
    const char *id;
    TRY(trial_judge(&fixer->trials, ret, bugs, &verdicts));
    json_object_foreach (verdicts, id, verdict)
        if (!*ret_reason && !member_flag(verdict, "accepted"))
            *ret_reason = xformat("with the others, %s is not accepted: %s", id,
                                  document_string(verdict, "reason"));
    return NULL;
}

/* Keeps in `bugs` those whose patches hold together: all, or else each that the worse ones allow.
 */
static struct error *combine(struct fixer *fixer, json_t *bugs, struct patch *ret)
{
    AUTO_FREE char *objection = NULL;
    TRY(try_together(fixer, bugs, ret, &objection));
    if (!objection)
        return NULL;
    AUTO_JSON json_t *candidates = json_copy(bugs);
    size_t index;
    json_t *bug;
    json_array_clear(bugs);
    patch_free(ret);
    json_array_foreach (candidates, index, bug) {
        AUTO(patch_free) struct patch patch = {0};
        AUTO_FREE char *reason = NULL;
        json_array_append(bugs, bug);
        TRY(try_together(fixer, bugs, &patch, &reason));
        if (reason) {
            json_array_remove(bugs, json_array_size(bugs) - 1);
            styled_line(stdout, STYLE_YELLOW, ALL ".patch leaves out %s: %s", id_of(bug), reason);
        } else {
            patch_add(ret, patch.edits.items, patch.edits.count);
        }
    }
    return NULL;
}

/* It takes in the patches of earlier runs on the same sources, too. */
static struct error *write_all(struct fixer *fixer)
{
    const struct journal *journal = &fixer->trials.journal;
    AUTO_JSON json_t *bugs = json_array();
    AUTO(patch_free) struct patch patch = {0};
    size_t index, places;
    json_t *bug;
    json_array_foreach (fixer->shown, index, bug) {
        AUTO_FREE char *path = journal_patch_path(journal, id_of(bug));
        if (json_object_get(journal->patches, id_of(bug)) && path_is_taken(path))
            json_array_append(bugs, bug);
    }
    if (json_array_size(bugs) > 1)
        progress_say("trying the patches together");
    TRY(combine(fixer, bugs, &patch));
    if (!patch.edits.count)
        return NULL;
    TRY(write_patch(fixer, ALL, header_of_all(bugs, journal->patches), &patch, &places));
    AUTO_FREE char *path = journal_patch_path(journal, ALL);
    styled_line(stdout, STYLE_PLAIN, "%s cures %zu bug%s, so that you can fuzz on.", path,
                json_array_size(bugs), text_plural(json_array_size(bugs)));
    return NULL;
}

struct error *fix_run(const struct fix_options *options, bool *ret_is_complete)
{
    AUTO(fixer_free)
    struct fixer fixer = {
        options,
        {.verify_options = &options->verify_options, .finds_targets = options->finds_targets},
        json_array(),
        .shown = json_array(),
        .patches = json_object()};
    TRY(report_open(options->folder, &fixer.trials.report));
    if (!strcmp(document_string(fixer.trials.report.summary, "state"), "provisional"))
        return error_create("the groups in %s are provisional; let their triage finish first",
                            options->folder);
    TRY(choose_bugs(&fixer));
    size_t asked = json_array_size(fixer.asked);
    *ret_is_complete = !asked;
    if (!asked) {
        styled_line(stdout, STYLE_PLAIN, "%s has no open bug to fix.", options->folder);
        return NULL;
    }
    if (!options->with)
        TRY(proposals_check_parser());
    TRY(set_up(&fixer));
    TRY(judge_unpatched(&fixer));
    for (size_t i = 0; i < asked; i++)
        TRY(fix_bug(&fixer, json_array_get(fixer.asked, i)));
    TRY(write_all(&fixer));
    json_object_clear(fixer.trials.journal.attempts);
    TRY(journal_save(&fixer.trials.journal));
    size_t patched = json_object_size(fixer.patches);
    /* A triage may be holding the store; the patches are written all the same. */
    struct error *error =
        patched ? (options->harnesses.count ? project_record_patches
                                            : decide_patches)(options->folder, fixer.patches)
                : NULL;
    if (error)
        progress_say("warning: the report will not show the patches: %s", error->message);
    error_destroy(error);
    styled_line(stdout, STYLE_BOLD, "Patched %zu of %zu bug%s.%s", patched, asked,
                text_plural(asked),
                patched ? " A patch is a tested proposal: read it before you take it." : "");
    *ret_is_complete = patched == asked;
    return NULL;
}
