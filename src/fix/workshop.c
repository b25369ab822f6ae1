#include "fix/workshop.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/progress.h"
#include "base/text.h"
#include "fix/compilations.h"
#include "target/landlock.h"

#include <paths.h>
#include <unistd.h>

/* What a change to a file sets off. */
struct rebuild {
    char *file;
    compilations_t compilations;
};

static const struct patch NO_PATCH;

static char *move_to_copy(const struct tree *tree, const char *word)
{
    AUTO_FREE char *real = *word == '/' ? realpath(word, NULL) : NULL;
    const char *inner = path_below(tree->source, word) ?: path_below(tree->source, real ?: "");
    return inner ? xformat("./%s", inner) : xstrdup(word);
}

struct error *workshop_init(struct workshop *workshop, const struct workshop_options *options,
                            const char *output)
{
    *workshop = (struct workshop){*options};
    if (!landlock_version())
        progress_say("warning: this kernel has no Landlock, so a build with absolute paths into %s "
                     "can write there",
                     options->source);
    TRY(janitor_create(NULL, &workshop->janitor));
    TRY(tree_init(&workshop->tree, options->source, output, workshop->janitor->scratch));
    for (char *const *word = options->target; *word; word++)
        vec_push(&workshop->target, move_to_copy(&workshop->tree, *word));
    workshop->shims = path_join(workshop->janitor->scratch, "shims");
    return compilations_create_shims(workshop->shims);
}

void workshop_deinit(struct workshop *workshop)
{
    vec_each (rebuild, &workshop->rebuilds) {
        free(rebuild->file);
        compilations_free(&rebuild->compilations);
    }
    vec_free(&workshop->rebuilds);
    compilations_free(&workshop->compilations);
    map_free(&workshop->products);
    free(workshop->shims);
    strings_free(&workshop->target);
    tree_deinit(&workshop->tree);
    janitor_destroy(workshop->janitor);
}

struct error *workshop_run(struct workshop *workshop, const char *command, const char *input,
                           char **ret_failure)
{
    AUTO_FREE char *temporary = path_join(workshop->janitor->scratch, "tmp"),
                   *tmpdir = xformat("TMPDIR=%s", temporary),
                   *path = xformat("PATH=%s:%s", workshop->shims, getenv("PATH") ?: _PATH_DEFPATH);
    TRY(folder_create(temporary));
    const struct job job = {(const char *[]){_PATH_BSHELL, "-c", command, NULL},
                            workshop->tree.root,
                            input,
                            .variables = (const char *[]){tmpdir, path, NULL},
                            .protected = workshop->tree.source,
                            .timeout = workshop->options.timeout};
    AUTO(job_result_free) struct job_result result = {0};
    workshop->built = 0;
    TRY(job_run(workshop->janitor, &job, &result));
    AUTO_FREE char *failure = job_describe_failure(&job, &result);
    *ret_failure =
        failure ? xformat("%s%s%s", failure, *result.errors ? "\n" : "", result.errors) : NULL;
    return NULL;
}

static struct error *run_build(struct workshop *workshop, compilations_t *ret, char **ret_failure)
{
    AUTO(listing_free) struct listing before = {0};
    AUTO(strings_free) strings_t written = {0};
    AUTO(compilations_free) compilations_t of_others = {0};
    compilations_collect(workshop->shims, &of_others);
    tree_list(&workshop->tree, &before);
    TRY(workshop_run(workshop, workshop->options.build, NULL, ret_failure));
    compilations_collect(workshop->shims, ret);
    tree_list_changes(&workshop->tree, &before, &written);
    vec_each (file, &written)
        map_add(&workshop->products, hash_text(0, *file));
    workshop->was_idle = !written.count;
    workshop->built = *ret_failure ? 0 : patch_hash(&workshop->tree.applied);
    return NULL;
}

static struct error *build_unpatched(struct workshop *workshop, compilations_t *ret)
{
    AUTO_FREE char *failure = NULL;
    TRY(run_build(workshop, ret, &failure));
    if (!failure)
        return NULL;
    const char *output = failure + strcspn(failure, "\n");
    AUTO_FREE char *hint =
        strstr(output, workshop->tree.source)
            ? xformat("\nThe build runs in a copy, and cannot write to %s. If a build folder there "
                      "holds absolute paths, let --build make a new one",
                      workshop->tree.source)
            : xstrdup("");
    return error_create("the build of the unpatched sources %.*s%s%s%s", (int)(output - failure),
                        failure, *output ? ". Its output ends:" : "", output, hint);
}

static bool is_in_copy(const struct tree *tree, const char *word)
{
    AUTO_FREE char *path = path_join(tree->root, word), *real = realpath(path, NULL);
    return *word != '/' && real && path_below(tree->root, real) && !folder_exists(real);
}

/* A program from outside may launch the target, as env does. */
static struct error *check_target(const struct workshop *workshop)
{
    const char *program = workshop->target.items[0];
    bool may_launch = *program == '/' || !strchr(program, '/');
    if (!may_launch && is_in_copy(&workshop->tree, program))
        return NULL;
    for (size_t i = 1; may_launch && i < workshop->target.count; i++)
        if (is_in_copy(&workshop->tree, workshop->target.items[i]))
            return NULL;
    return error_create("the target %s is not in the copy of %s after the build. Give the path at "
                        "which the build leaves it, relative to that folder, as in: -- ./target @@",
                        program, workshop->options.source);
}

struct error *workshop_reset(struct workshop *workshop)
{
    TRY(tree_apply(&workshop->tree, &NO_PATCH));
    if (workshop->is_prepared)
        return NULL;
    progress_say("building a copy of %s", workshop->options.source);
    TRY(build_unpatched(workshop, &workshop->compilations));
    workshop->is_prepared = true;
    return check_target(workshop);
}

struct error *workshop_build(struct workshop *workshop, const struct patch *patch,
                             char **ret_failure)
{
    if (!workshop->is_prepared)
        TRY(workshop_reset(workshop));
    uint64_t hash = patch_hash(patch);
    if (workshop->built == hash && patch_hash(&workshop->tree.applied) == hash)
        return NULL;
    AUTO(compilations_free) compilations_t unused = {0};
    TRY(tree_apply(&workshop->tree, patch));
    return patch->edits.count ? run_build(workshop, &unused, ret_failure)
                              : build_unpatched(workshop, &unused);
}

bool workshop_is_product(const struct workshop *workshop, const char *file)
{
    return map_find(&workshop->products, hash_text(0, file));
}

/* A file that the build generates, as from a grammar, would lose its patch. */
static char *locate(void *context, const char *path)
{
    const struct workshop *workshop = context;
    AUTO_FREE char *file = tree_locate(&workshop->tree, path);
    AUTO_VEC bytes_t original = {0};
    AUTO_VEC bytes_t text = {0};
    if (!file || !tree_read(&workshop->tree, file, &text))
        return NULL;
    tree_read_original(&workshop->tree, file, &original);
    bool is_same = text.count == original.count && !memcmp(text.items, original.items, text.count);
    return is_same ? TAKE(file) : NULL;
}

static struct error *find_rebuild(struct workshop *workshop, const char *file,
                                  const compilations_t **ret)
{
    vec_each (rebuild, &workshop->rebuilds)
        if (!strcmp(rebuild->file, file)) {
            *ret = &rebuild->compilations;
            return NULL;
        }
    vec_push(&workshop->rebuilds, {xstrdup(file)});
    compilations_t *compilations = &vec_last(&workshop->rebuilds)->compilations;
    tree_touch(&workshop->tree, file);
    TRY(build_unpatched(workshop, compilations));
    if (!compilations->count)
        compilations_read_database(&workshop->tree, compilations);
    *ret = compilations;
    return NULL;
}

static struct error *list_compilations(void *context, const char *file, const compilations_t **ret)
{
    struct workshop *workshop = context;
    AUTO_FREE char *path = path_join(workshop->tree.root, file);
    *ret = &workshop->compilations;
    if (!compilations_have(*ret, path))
        TRY(find_rebuild(workshop, file, ret));
    *ret = (*ret)->count ? *ret : &workshop->compilations;
    return NULL;
}

struct source_tree workshop_sources(struct workshop *workshop)
{
    return (struct source_tree){workshop->tree.root, locate, list_compilations, workshop};
}
