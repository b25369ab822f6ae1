/* --with: another program edits the copy. igor takes the changes to the sources as a patch, undoes
 * all that the program did, and then builds and judges the patch as it does its own. */
#include "base/file.h"
#include "base/hash.h"
#include "base/progress.h"
#include "base/text.h"
#include "fix/diffs.h"
#include "fix/search.h"
#include "report/format.h"
#include "report/markdown.h"

enum { MOST_ATTEMPTS = 3 };

struct brief {
    const struct trials *trials;
    const json_t *bug;
    bytes_t feedback; /* on the attempts so far */
};

static struct error *print_brief(FILE *out, void *context)
{
    const struct brief *brief = context;
    const struct workshop *workshop = &brief->trials->workshop;
    report_show_markdown(out, &brief->trials->report, brief->bug);
    fputs("\n### Task\n\nFix this bug at its cause, by editing the sources in the current folder. "
          "Valid inputs must still work, and nothing may leak. The folder is a private copy; paths "
          "above may lead to the original, which cannot be changed. This builds it:\n\n",
          out);
    markdown_put_code(out, "sh", workshop->options.build);
    AUTO_VEC words_t words = {0};
    vec_append(&words, workshop->target.items, workshop->target.count);
    vec_push(&words, NULL);
    AUTO_FREE char *command = text_shell_command((char *const *)words.items);
    fprintf(out, "\nThis runs that build, with the input %s:\n\n",
            strstr(command, "@@") ? "in place of `@@`" : "as in the command above");
    markdown_put_code(out, "sh", command);
    if (brief->feedback.count)
        fwrite(brief->feedback.items, 1, brief->feedback.count, out);
    return NULL;
}

/* A new file counts only beside the user's own: CMake, for one, fills a new folder with sources. */
static bool is_users_text(const struct workshop *workshop, const char *file)
{
    const struct tree *tree = &workshop->tree;
    if (strings_contain(&tree->texts, file))
        return !workshop_is_product(workshop, file);
    AUTO_FREE char *folder =
                       xformat("%s/%.*s", tree->originals, (int)(path_name(file) - file), file),
                   *users = path_join(tree->source, file);
    return path_is_source(file) && folder_exists(folder) && !path_is_taken(users) &&
           !workshop_is_product(workshop, file);
}

static struct error *take_changes(struct workshop *workshop, const struct listing *before,
                                  struct patch *ret)
{
    AUTO(strings_free) strings_t files = {0};
    tree_list_changes(&workshop->tree, before, &files);
    vec_each (file, &files) {
        AUTO_VEC bytes_t text = {0};
        bool is_text = is_users_text(workshop, *file);
        if (is_text && tree_read(&workshop->tree, *file, &text))
            TRY(diff_find_edits(workshop, *file, &text, ret));
        TRY(tree_restore(&workshop->tree, *file));
        /* It has its old time again, but what was built from it may hold an earlier patch. */
        if (is_text)
            tree_touch(&workshop->tree, *file);
    }
    return NULL;
}

/* The program may have built too. What is text among the products shows only once igor's own build
 * has written it again. */
static struct error *drop_products(struct workshop *workshop, struct patch *patch)
{
    AUTO_FREE char *failure = NULL;
    if (patch->edits.count)
        TRY(workshop_build(workshop, patch, &failure));
    struct patch kept = {0};
    vec_each (edit, &patch->edits)
        if (!workshop_is_product(workshop, edit->file))
            patch_add(&kept, edit, 1);
    patch_free(patch);
    *patch = kept;
    return NULL;
}

/* *ret gets `edits`, and a `failure` if the command did not succeed. */
static struct error *ask(struct workshop *workshop, struct brief *brief, const char *command,
                         json_t **ret)
{
    AUTO_FREE char *input = path_join(workshop->janitor->scratch, "brief.md"), *failure = NULL;
    AUTO(listing_free) struct listing before = {0};
    AUTO(patch_free) struct patch patch = {0};
    TRY(workshop_reset(workshop));
    TRY(file_print(input, print_brief, brief));
    tree_list(&workshop->tree, &before);
    progress_say("%s: running --with", document_string(brief->bug, "id"));
    TRY(workshop_run(workshop, command, input, &failure));
    TRY(take_changes(workshop, &before, &patch));
    if (!failure)
        TRY(drop_products(workshop, &patch));
    AUTO_FREE char *inert = failure ? text_inert(failure, strlen(failure), TEXT_LINES) : NULL;
    *ret = json_pack("{so ss*}", "edits", patch_to_json(&patch), "failure", inert);
    return NULL;
}

static struct error *hand_back(struct brief *brief, const struct patch *patch, const char *reason,
                               const char *output)
{
    bytes_t diff = {0};
    struct error *error = diff_print(&brief->trials->workshop, patch, &diff);
    AUTO_FREE char *change = text_finish(&diff), *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "\n### An earlier attempt was rejected\n\nIt has been undone. The reason: %s\n",
            reason);
    const char *const blocks[][2] = {{"text", output}, {"diff", change}};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (*blocks[i][1]) {
            fputc('\n', out);
            markdown_put_code(out, blocks[i][0], blocks[i][1]);
        }
    fclose(out);
    vec_append(&brief->feedback, text, size);
    return error;
}

static char *summarize(const struct patch *patch)
{
    AUTO(strings_free) strings_t files = {0};
    patch_list_files(patch, &files);
    bytes_t text = {0};
    text_append(&text, "the change that --with made to");
    vec_each (file, &files)
        text_append(&text, "%s %s", file == files.items ? "" : ",", *file);
    return text_finish(&text);
}

static struct error *judge(struct search *search, struct trials *trials, struct brief *brief,
                           const json_t *attempt)
{
    AUTO(patch_free) struct patch patch = {0};
    AUTO_JSON json_t *verdict = NULL;
    const char *failure = document_string(attempt, "failure");
    patch_add_json(&patch, json_object_get(attempt, "edits"));
    if (*failure || !patch.edits.count) {
        vec_push(&search->failures, xformat("--with %s", *failure ? failure : "changed no source"));
        return hand_back(brief, &patch, *vec_last(&search->failures), "");
    }
    AUTO_FREE char *summary = summarize(&patch);
    TRY(search_try(search, trials, brief->bug, &patch, summary, &verdict));
    return search->found ? NULL
                         : hand_back(brief, &patch, document_string(verdict, "reason"),
                                     document_string(verdict, "output"));
}

static void brief_free(struct brief *brief)
{
    vec_free(&brief->feedback);
}

struct error *search_with(struct search *search, struct trials *trials, const json_t *bug,
                          const char *command)
{
    AUTO(brief_free) struct brief brief = {trials, bug};
    for (int number = 0; number < MOST_ATTEMPTS && !search->found; number++) {
        AUTO_FREE char *key = trial_key(trials, bug, hash_text(number, command));
        json_t *attempt = json_object_get(trials->journal.attempts, key);
        if (!attempt) {
            TRY(ask(&trials->workshop, &brief, command, &attempt));
            json_object_set_new(trials->journal.attempts, key, attempt);
            TRY(journal_save(&trials->journal));
        }
        TRY(judge(search, trials, &brief, attempt));
    }
    return NULL;
}
