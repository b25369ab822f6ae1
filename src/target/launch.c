#include "target/launch.h"

#include "base/file.h"
#include "base/text.h"
#include "target/command.h"
#include "target/environment.h"
#include "target/options_file.h"

#include <ctype.h>
#include <unistd.h>

/* Only the system's own copies: a shell elsewhere may well be what was fuzzed. */
bool launch_is_launcher(const char *path)
{
    static const char *const folders[] = {"/bin/", "/usr/bin/", NULL};
    static const char *const names[] = {"sh",   "bash",    "dash",   "zsh",     "env",    "timeout",
                                        "nice", "setarch", "stdbuf", "taskset", "prlimit"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(path_name(path), names[i]))
            return text_starts_any(path, folders);
    return false;
}

/* As a shell would take it. */
static bool is_assignment(const char *word)
{
    const char *end = word;
    while (isalnum((uint8_t)*end) || *end == '_')
        end++;
    return end > word && *end == '=' && !isdigit((uint8_t)*word);
}

/* The word after "env NAME=VALUE...", which igor can do in env's place; or else 0. */
static size_t skip_env(const char *path, char *const *command)
{
    if (!launch_is_launcher(path) || strcmp(path_name(path), "env") != 0)
        return 0;
    size_t word = 1;
    bool sets_path = false;
    for (; command[word] && is_assignment(command[word]); word++)
        sets_path |= text_starts(command[word], "PATH=");
    const char *program = command[word];
    bool is_plain =
        program && *program != '-' && !strchr(program, '=') && (strchr(program, '/') || !sets_path);
    return is_plain ? word : 0;
}

/* The word of the program that a launcher starts, as in "nice ./fuzzer corpus". */
static size_t find_launched(const struct target *target)
{
    char *const *command = target->options.command;
    for (size_t i = target->first_word + 1; command[i]; i++) {
        if (!strchr(command[i], '/') || access(command[i], X_OK) || folder_exists(command[i]))
            continue;
        if (!launch_is_launcher(program_module(target->program, command[i])->path))
            return i;
    }
    return target->first_word;
}

/* "A=@@" or "A=mode=1,file=@@". A password or a diff may hold those characters too. */
static bool asks_for_input(const char *entry)
{
    const char *found = strstr(entry, PLACEHOLDER);
    return found && is_assignment(entry) && strchr("=:,", found[-1]) &&
           strchr(":,", found[strlen(PLACEHOLDER)]) && !strchr(entry, '\n');
}

struct error *launch_read(struct target *target)
{
    char *const *command = target->options.command;
    TRY(target_find(command[0], &target->path));
    target->first_word = skip_env(target->path, command);
    if (target->first_word) {
        free(TAKE(target->path));
        TRY(target_find(command[target->first_word], &target->path));
    }
    target->program = program_create(target->path);
    bool is_launcher = launch_is_launcher(program_executable(target->program)->path);
    target->program_word = is_launcher ? find_launched(target) : target->first_word;
    AUTO(options_file_free) struct options_file file = {0};
    TRY(options_file_read(is_launcher ? command[target->program_word] : target->path, &file));
    for (char **entry = environ; *entry; entry++)
        if (asks_for_input(*entry))
            environment_set(&target->variables, *entry);
    for (size_t i = 1; i < target->first_word; i++)
        environment_set(&target->variables, command[i]);
    vec_each (variable, &file.variables)
        environment_extend(&target->variables, *variable);
    vec_each (flag, &file.flags)
        vec_push(&target->flags, TAKE(*flag));
    return NULL;
}
