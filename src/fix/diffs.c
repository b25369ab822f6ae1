#include "fix/diffs.h"

#include "base/file.h"
#include "base/text.h"

#include <sys/wait.h>

enum { DIFF_DIFFERS = 1 };

/* As git and patch read it: a tab ends a name with spaces, and other odd bytes need C's quotes. */
static char *label(const char *side, const char *file, const bytes_t *text)
{
    if (!text->count)
        return xstrdup("/dev/null");
    bytes_t escaped = {0};
    for (const char *at = file; *at; at++)
        text_append(&escaped, (uint8_t)*at < ' ' || strchr("\"\\", *at) ? "\\%03o" : "%c", *at);
    AUTO_FREE char *name = text_finish(&escaped);
    if (strcmp(name, file) != 0)
        return xformat("\"%s/%s\"", side, name);
    return xformat("%s/%s%s", side, name, strchr(name, ' ') ? "\t" : "");
}

static struct error *compare(const struct workshop *workshop, const char *file, const bytes_t *old,
                             const bytes_t *new, const char *context, bytes_t *ret)
{
    const char *scratch = workshop->janitor->scratch;
    AUTO_FREE char *old_path = path_join(scratch, "old"), *new_path = path_join(scratch, "new"),
                   *output = path_join(scratch, "diff"), *old_label = label("a", file, old),
                   *new_label = label("b", file, new);
    TRY(file_write(old_path, old->items, old->count));
    TRY(file_write(new_path, new->items, new->count));
    const struct job job = {(const char *[]){"diff", "-ap", context, "--label", old_label,
                                             "--label", new_label, old_path, new_path, NULL},
                            scratch, .output = output,
                            .variables = (const char *[]){"LC_ALL=C", NULL}};
    AUTO(job_result_free) struct job_result result = {0};
    TRY(job_run(workshop->janitor, &job, &result));
    if (!WIFEXITED(result.status) || WEXITSTATUS(result.status) > DIFF_DIFFERS)
        return error_create("cannot compare two versions of %s: %s", file, result.errors);
    return file_read(output, SIZE_MAX, ret);
}

struct error *diff_print(const struct workshop *workshop, const struct patch *patch, bytes_t *ret)
{
    AUTO(strings_free) strings_t files = {0};
    patch_list_files(patch, &files);
    vec_each (file, &files) {
        AUTO_VEC bytes_t old = {0};
        AUTO_VEC bytes_t new = {0};
        AUTO_VEC bytes_t diff = {0};
        tree_read_original(&workshop->tree, *file, &old);
        patch_apply(patch, *file, &old, &new);
        TRY(compare(workshop, *file, &old, &new, "-U3", &diff));
        vec_append(ret, diff.items, diff.count);
    }
    return NULL;
}

/* Where the text goes on after its first `lines` lines. */
static size_t skip_lines(const bytes_t *text, size_t lines)
{
    size_t at = 0;
    for (; lines && at < text->count; at++)
        lines -= text->items[at] == '\n';
    return at;
}

/* Turns "12", "12,3" or "11,0" into offsets, and returns what follows it. */
static char *read_range(const char *range, const bytes_t *text, size_t *start, size_t *end)
{
    char *rest;
    size_t line = strtoul(range, &rest, 10),
           count = *rest == ',' ? strtoul(rest + 1, &rest, 10) : 1;
    line -= count > 0;
    *start = skip_lines(text, line);
    *end = skip_lines(text, line + count);
    return rest;
}

struct error *diff_find_edits(const struct workshop *workshop, const char *file,
                              const bytes_t *text, struct patch *ret)
{
    static const char hunk[] = "\n@@ -";
    AUTO_VEC bytes_t old = {0};
    AUTO_VEC bytes_t diff = {0};
    tree_read_original(&workshop->tree, file, &old);
    TRY(compare(workshop, file, &old, text, "-U0", &diff));
    vec_push(&diff, 0);
    /* @@ -12,3 +12 @@ */
    for (const char *at = (char *)diff.items; (at = strstr(at, hunk));) {
        struct edit edit = {(char *)file};
        size_t start, end;
        at = read_range(at + strlen(hunk), &old, &edit.start, &edit.end);
        at = read_range(at, text, &start, &end);
        edit.text = xmemdup(text->items + start, end - start);
        patch_add(ret, &edit, 1);
        free(edit.text);
    }
    return NULL;
}

size_t diff_count_places(const char *diff)
{
    size_t places = 0;
    bool is_changed = true; /* so that the first file's names do not count */
    for (const char *line = diff; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        bool was_changed = is_changed;
        is_changed = *line == '\\' ? was_changed : *line == '+' || *line == '-';
        places += is_changed && !was_changed;
    }
    return places;
}
