#include "cli/harnesses.h"

#include "base/file.h"
#include "explain/sources.h"
#include "inputs/oss_fuzz.h"
#include "ledger/project.h"

#include <fcntl.h>
#include <unistd.h>

void harnesses_free(struct harnesses *harnesses)
{
    vec_each (harness, &harnesses->all) {
        free(harness->name);
        strings_free(&harness->command);
    }
    vec_free(&harnesses->all);
    vec_free(&harnesses->values);
    free(harnesses->build);
}

static bool has(const struct harnesses *harnesses, const char *name)
{
    vec_each (harness, &harnesses->all)
        if (!strcmp(harness->name, name))
            return true;
    return false;
}

/* `program` takes the place of the first word of `target`. Either may be NULL. */
static struct error *add(struct harnesses *harnesses, const char *name, const char *program,
                         char *const *target)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.@+";
    if (!*name || strchr(".-", *name) || name[strspn(name, allowed)])
        return error_usage("'%s' cannot name a harness: use letters, digits and _-.@+, with no . "
                           "or - first",
                           name);
    if (has(harnesses, name))
        return error_usage("the harness %s is given twice", name);
    strings_t command = {0};
    if (program)
        vec_push(&command, xstrdup(program));
    for (size_t i = 0; target && target[i]; i++)
        if (i || !program)
            vec_push(&command, xstrdup(target[i]));
    vec_push(&command, NULL);
    vec_push(&harnesses->all, {xstrdup(name), command});
    return NULL;
}

struct error *harnesses_add_built(struct harnesses *harnesses, const char *name)
{
    AUTO_FREE char *program = path_join(harnesses->build, name);
    return has(harnesses, name) ? NULL : add(harnesses, name, program, NULL);
}

static struct error *list_built(struct harnesses *harnesses, const char *folder)
{
    AUTO(strings_free) strings_t names = {0};
    harnesses->build = realpath(harnesses->oss_fuzz, NULL);
    if (!harnesses->build || !folder_exists(harnesses->build))
        return error_create("--oss-fuzz: there is no folder %s", harnesses->oss_fuzz);
    TRY(roster_list_harnesses(folder, &names));
    vec_each (name, &names)
        TRY(harnesses_add_built(harnesses, *name));
    return NULL;
}

struct error *harnesses_list(struct harnesses *harnesses, const char *folder, char *const *target)
{
    if (harnesses->oss_fuzz)
        return harnesses->values.count || (target && *target)
                   ? error_usage("--oss-fuzz finds the harnesses itself, so it takes neither "
                                 "--harness nor a command after '--'")
                   : list_built(harnesses, folder);
    size_t without_path = 0;
    vec_each (value, &harnesses->values) {
        const char *equals = strchr(*value, '=');
        AUTO_FREE char *name = xformat("%.*s", (int)strcspn(*value, "="), *value);
        without_path += !equals;
        if (without_path > 1)
            return error_usage("only one harness is the target; give %s as %s=PATH", name, name);
        TRY(add(harnesses, name, equals ? equals + 1 : NULL, target));
    }
    return NULL;
}

struct error *harnesses_list_known(struct harnesses *harnesses, const char *folder,
                                   char *const *target)
{
    AUTO(store_close) struct store *store = NULL;
    AUTO(strings_free) strings_t names = {0};
    TRY(store_open_folder(folder, STORE_READ, &store));
    if (!harnesses_are_given(harnesses))
        return project_refuse(store, folder);
    if (!project_exists(folder))
        return error_usage("%s holds the triage of a single target, and has no harnesses", folder);
    TRY(harnesses_list(harnesses, folder, target) ?: roster_list_harnesses(folder, &names));
    vec_each (harness, &harnesses->all)
        if (!strings_contain(&names, harness->name))
            return error_usage("%s has no harness %s; 'igor report' names them", folder,
                               harness->name);
    return NULL;
}

struct error *harnesses_go(const struct harnesses *harnesses, int *ret)
{
    if (!harnesses->build)
        return NULL;
    *ret = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *ret < 0 || chdir(harnesses->build) ? error_os("cannot go to %s", harnesses->build)
                                               : NULL;
}

void harnesses_go_back(int *earlier)
{
    if (*earlier >= 0 && fchdir(*earlier))
        abort(); /* every relative path would now lead into the build folder */
    file_close(earlier);
}

char *harnesses_folder(const struct harnesses *harnesses, const char *folder, const char *name)
{
    AUTO_FREE char *real = harnesses->build ? realpath(folder, NULL) : NULL;
    return roster_harness_folder(real ?: folder, name);
}

struct error *harnesses_map_sources(const struct harnesses *harnesses, const words_t *given)
{
    AUTO(strings_free) strings_t guessed = {0};
    if (given->count || !harnesses->build)
        return sources_set_map(given);
    oss_fuzz_guess_sources(harnesses->build, &guessed);
    return sources_set_map(&(words_t){(const char **)guessed.items, guessed.count});
}
