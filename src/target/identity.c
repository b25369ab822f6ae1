#include "target/identity.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "target/environment.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 5, FIRST_LINE_SIZE = 256 }; /* the kernel's limits */

static void add_file(struct target *target, const char *path)
{
    target->identity = hash_number(target->identity, used_files_hash(target->used_files, path));
}

static void add_text(struct target *target, const char *text)
{
    AUTO_FREE char *relative = used_files_relative(target->used_files, text ?: "");
    target->identity = hash_text(target->identity, relative);
}

/* The kernel itself opens the interpreter after a "#!", so no watch sees that. */
static void add_program(struct target *target, const char *path)
{
    char line[FIRST_LINE_SIZE + 1];
    for (int i = 0; i <= MAX_INTERPRETERS; i++) {
        add_file(target, path);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        ssize_t size = read(fd, line, FIRST_LINE_SIZE);
        line[MAX(size, 0)] = '\0';
        if (!text_starts(line, "#!"))
            return;
        char *name = line + 2 + strspn(line + 2, " \t");
        path = strsep(&name, " \t\n");
    }
}

/* An argument may as well name the target's output, which differs after every run. So a file that
 * is no program goes on the list, which drops it once a run writes it. */
static void add_named_file(struct target *target, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return;
    if (status.st_mode & S_IXUSR)
        add_program(target, path);
    else
        used_files_note(target->used_files, path, USE_LOOK);
}

void identity_begin(struct target *target)
{
    AUTO(strings_free) strings_t environment = {0};
    environment_build(&target->variables, &(struct environment_spec){.temporary = ""},
                      &environment);
    target->used_files = used_files_create(target->path, environment.items);
    if (!target->confinement.can_supervise)
        used_files_note_unseen(target->used_files);
    used_files_leave_out(target->used_files, target->janitor->scratch);
    if (target->options.input_file)
        used_files_leave_out(target->used_files, target->options.input_file);
    target->identity = hash_text(environment_hash(&target->variables), IGOR_VERSION);
    add_program(target, target->path);
    vec_each (variable, &target->variables)
        add_text(target, *variable);
    vec_each (flag, &target->flags)
        add_text(target, *flag);
    for (char *const *word = target->options.command + 1; *word; word++) {
        add_text(target, *word);
        add_named_file(target, *word);
        if (strchr(*word, '='))
            add_named_file(target, strchr(*word, '=') + 1);
    }
}

void identity_add_loaded(struct target *target, const struct agent_modules *loaded)
{
    for (uint32_t i = 1; i < MIN(loaded->count, AGENT_MAX_MODULES); i++) {
        AUTO_FREE char *path = xmemdup(loaded->items[i].path, sizeof loaded->items[i].path);
        if (strchr(path, '/') && strcmp(path, AGENT_LIBRARY_PATH) != 0)
            add_file(target, path);
    }
}

void identity_finish(struct target *target)
{
    const struct target_options *options = &target->options;
    /* Stored places and block ids mean something only with the same modules traced. */
    vec_each (traced, &target->traced)
        target->identity = hash_number(target->identity, traced->module->tag);
    /* A debug file that turns up later changes the lines that results were worked out from. */
    vec_each (traced, &target->traced)
        target->identity = hash_number(target->identity, traced->module->image->dwarf != NULL);
    vec_each (library, &target->libraries)
        add_file(target, *library);
    target->identity = hash_number(target->identity, options->is_unconfined);
    target->identity =
        hash_number(target->identity, confinement_allows_altering(&target->confinement));
    add_text(target, options->suffix);
    add_text(target, options->input_file);
    target->identity = hash_bytes(target->identity, &options->timeout, sizeof options->timeout);
    target->identity = hash_number(target->identity, options->memory_limit);
    target->identity = hash_number(target->identity, options->is_for_honggfuzz);
}

char *target_used_files(struct target *target)
{
    return used_files_list(target->used_files);
}

bool target_adopt_used_files(struct target *target, const char *listing)
{
    return used_files_adopt(target->used_files, listing);
}

struct error *target_check_unchanged(struct target *target)
{
    return used_files_check(target->used_files);
}
