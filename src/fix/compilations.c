#include "fix/compilations.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "store/store.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wordexp.h>

#define COMPILERS \
    "@(?(*-)@(cc|c++|gcc|g++|clang|clang++)?(-[0-9]*)|@(afl|hfuzz)-@(clang|gcc|g++|lto)*)"

/* A wrapper such as ccache or afl-cc looks for its compiler in PATH, and must not find a shim. A
 * record is the number of arguments, the folder, the compiler and the arguments, each with a NUL.
 */
static const char SHIM[] =
    "#!/bin/sh\n"
    "shims=%s compiler=%s\n"
    "case $PATH in *\"$shims\":*) PATH=${PATH%%%%\"$shims\":*}${PATH#*\"$shims\":} ;; esac\n"
    "printf '%%s\\0' $# \"$PWD\" \"$compiler\" \"$@\" >>\"$shims/log/$$\"\n"
    "exec \"$compiler\" \"$@\"\n";

/* For any POSIX shell, unlike text_shell_word(). */
static char *quote(const char *word)
{
    bytes_t text = {0};
    vec_push(&text, '\'');
    for (; *word; word++)
        text_append(&text, *word == '\'' ? "'\\%c'" : "%c", *word);
    vec_push(&text, '\'');
    return text_finish(&text);
}

static struct error *create_shim(const char *folder, const char *compiler)
{
    AUTO_FREE char *path = path_join(folder, path_name(compiler));
    if (path_is_taken(path) || access(compiler, X_OK) || folder_exists(compiler))
        return NULL;
    AUTO_FREE char *shims = quote(folder), *real = quote(compiler),
                   *script = xformat(SHIM, shims, real);
    TRY(file_write(path, script, strlen(script)));
    return chmod(path, S_IRWXU) ? error_os("cannot make %s a program", path) : NULL;
}

struct error *compilations_create_shims(const char *folder)
{
    AUTO_FREE char *log = path_join(folder, "log"), *places = xstrdup(getenv("PATH") ?: "");
    TRY(folder_create(log));
    for (char *rest = places, *place; (place = strsep(&rest, ":"));) {
        AUTO(strings_free) strings_t names = {0};
        if (*place == '/')
            error_destroy(folder_list(place, &names));
        vec_each (name, &names) {
            AUTO_FREE char *compiler = path_join(place, *name);
            if (!fnmatch(COMPILERS, *name, FNM_EXTMATCH))
                TRY(create_shim(folder, compiler));
        }
    }
    return NULL;
}

static void read_log(const char *path, compilations_t *ret)
{
    AUTO_VEC bytes_t log = {0};
    AUTO_VEC words_t words = {0};
    error_destroy(file_read(path, SIZE_MAX, &log));
    vec_push(&log, 0);
    for (size_t at = 0; at + 1 < log.count; at += strlen(*vec_last(&words)) + 1)
        vec_push(&words, (char *)log.items + at);
    for (size_t at = 0; at + 3 <= words.count;) {
        size_t end = at + 3 + MIN(strtoul(words.items[at], NULL, 10), words.count - at - 3);
        vec_push(ret, {xstrdup(words.items[at + 1])});
        for (at += 2; at < end; at++)
            vec_push(&vec_last(ret)->arguments, xstrdup(words.items[at]));
    }
}

void compilations_collect(const char *folder, compilations_t *ret)
{
    AUTO_FREE char *log = path_join(folder, "log");
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(log, &names));
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(log, *name);
        read_log(path, ret);
        unlink(path);
    }
}

/* A path into the user's sources, also after an option such as -I, becomes one into the copy. */
static char *move_to_copy(const struct tree *tree, const char *word)
{
    const char *path = word + (*word == '-' ? strcspn(word, "/") : 0),
               *inner = path_below(tree->source, path);
    return inner ? xformat("%.*s%s/%s", (int)(path - word), word, tree->root, inner)
                 : xstrdup(word);
}

static void add_entry(const struct tree *tree, const json_t *entry, compilations_t *ret)
{
    strings_t arguments = {0};
    size_t index;
    const json_t *word;
    json_array_foreach (json_object_get(entry, "arguments"), index, word)
        vec_push(&arguments, move_to_copy(tree, json_string_value(word) ?: ""));
    wordexp_t words;
    if (!arguments.count && !wordexp(document_string(entry, "command"), &words, WRDE_NOCMD)) {
        for (size_t i = 0; i < words.we_wordc; i++)
            vec_push(&arguments, move_to_copy(tree, words.we_wordv[i]));
        wordfree(&words);
    }
    if (arguments.count)
        vec_push(ret, {move_to_copy(tree, document_string(entry, "directory")), arguments});
}

void compilations_read_database(const struct tree *tree, compilations_t *ret)
{
    AUTO(strings_free) strings_t folders = {0};
    vec_push(&folders, xstrdup("."));
    error_destroy(folder_list(tree->root, &folders));
    vec_each (folder, &folders) {
        AUTO_FREE char *path = xformat("%s/%s/compile_commands.json", tree->root, *folder);
        AUTO_JSON json_t *entries = json_load_file(path, 0, NULL);
        for (size_t i = 0; i < json_array_size(entries); i++)
            add_entry(tree, json_array_get(entries, i), ret);
    }
}

bool compilations_have(const compilations_t *compilations, const char *path)
{
    vec_each (compilation, compilations)
        vec_each (word, &compilation->arguments) {
            if (strcmp(path_name(*word), path_name(path)) != 0)
                continue;
            AUTO_FREE char *whole = path_join(**word == '/' ? "" : compilation->folder, *word),
                           *real = realpath(whole, NULL);
            if (real && !strcmp(real, path))
                return true;
        }
    return false;
}

void compilations_free(compilations_t *compilations)
{
    vec_each (compilation, compilations) {
        free(compilation->folder);
        strings_free(&compilation->arguments);
    }
    vec_free(compilations);
}
