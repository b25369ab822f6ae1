#include "explain/sources.h"

#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"

enum { MAX_SOURCE_SIZE = 32 << 20, MAX_LINE_SIZE = 200 };

static json_t *map;

struct error *sources_set_map(const words_t *values)
{
    vec_each (value, values) {
        const char *equals = strchr(*value, '=');
        if (!equals || equals == *value || !equals[1])
            return error_usage("--source-map takes OLD=NEW, such as /src/png=., not '%s'", *value);
        size_t length = equals - *value;
        while (length && (*value)[length - 1] == '/')
            length--;
        AUTO_FREE char *old = xmemdup(*value, length), *new = realpath(equals + 1, NULL);
        if (!new)
            return error_os("--source-map: cannot find %s", equals + 1);
        map = map ?: json_array();
        json_array_append_new(map, json_pack("[oo]", document_text(old), document_text(new)));
    }
    return NULL;
}

json_t *sources_map(void)
{
    return map;
}

/* By the longest OLD that the path starts with, in whole names; NULL if there is none. */
static char *apply_map(const json_t *pairs, const char *file)
{
    size_t index, longest = 0;
    const json_t *pair, *best = NULL;
    json_array_foreach (pairs, index, pair) {
        const char *old = json_string_value(json_array_get(pair, 0)) ?: "";
        size_t length = strlen(old);
        if (length >= longest && text_starts(file, old) && strchr("/", file[length])) {
            longest = length;
            best = pair;
        }
    }
    return best ? xformat("%s%s", json_string_value(json_array_get(best, 1)) ?: "", file + longest)
                : NULL;
}

char *sources_path(const char *file)
{
    return apply_map(map, file) ?: xstrdup(file);
}

static const struct source_file *open_source(source_files_t *files, const char *path)
{
    vec_each (file, files)
        if (!strcmp(file->path, path))
            return file;
    struct source_file file = {xstrdup(path)};
    error_destroy(file_read(path, MAX_SOURCE_SIZE, &file.text));
    for (size_t at = 0; at <= file.text.count; at++)
        if (!at || at == file.text.count || file.text.items[at - 1] == '\n')
            vec_push(&file.lines, at);
    vec_push(files, file);
    return vec_last(files);
}

const char *sources_text(source_files_t *files, const char *file, size_t line, size_t *ret_size)
{
    AUTO_FREE char *path = sources_path(file);
    const struct source_file *source = open_source(files, path);
    *ret_size =
        line && line < source->lines.count ? source->text.count - source->lines.items[line - 1] : 0;
    return *ret_size ? (const char *)source->text.items + source->text.count - *ret_size : "";
}

char *sources_line(source_files_t *files, const char *file, size_t line)
{
    size_t size;
    const char *rest = sources_text(files, file, line, &size);
    AUTO_FREE char *text = xmemdup(rest, MIN(size, MAX_LINE_SIZE));
    text[strcspn(text, "\r\n")] = '\0';
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return size ? xstrdup(text + strspn(text, " ")) : NULL;
}

void source_files_free(source_files_t *files)
{
    vec_each (file, files) {
        free(file->path);
        vec_free(&file->text);
        vec_free(&file->lines);
    }
    vec_free(files);
}

struct walk {
    void (*visit)(struct walk *walk, json_t *frame);
    const json_t *earlier;
    source_files_t files;
};

static void visit_frames(struct walk *walk, json_t *value)
{
    const char *name;
    size_t index;
    json_t *member;
    json_array_foreach (value, index, member)
        visit_frames(walk, member);
    json_object_foreach (value, name, member)
        visit_frames(walk, member);
    if (*document_string(value, "file"))
        walk->visit(walk, value);
}

static void quote(struct walk *walk, json_t *frame, const char *file)
{
    json_int_t number = json_integer_value(json_object_get(frame, "line"));
    AUTO_FREE char *line = sources_line(&walk->files, file, number);
    if (number > 0)
        json_object_set_new(frame, "source", document_text(line));
}

static void quote_frame(struct walk *walk, json_t *frame)
{
    quote(walk, frame, document_string(frame, "file"));
}

void sources_quote(json_t *document)
{
    struct walk walk = {quote_frame};
    visit_frames(&walk, document);
    source_files_free(&walk.files);
}

static void relocate_frame(struct walk *walk, json_t *frame)
{
    const char *file = document_string(frame, "file");
    AUTO_FREE char *path = apply_map(map, file) ?: apply_map(walk->earlier, file);
    if (!path)
        return;
    AUTO_FREE char *mapped = apply_map(map, file);
    if (!json_is_string(json_object_get(frame, "source")))
        quote(walk, frame, mapped ? file : path);
    json_object_set_new(frame, "file", document_text(path));
}

void sources_relocate(json_t *document, const json_t *earlier)
{
    struct walk walk = {relocate_frame, earlier};
    visit_frames(&walk, document);
    source_files_free(&walk.files);
}

static void check_frame(const json_t *frame, double built, strings_t *missing, strings_t *newer)
{
    const char *file = document_string(frame, "file");
    double changed = file_time(file);
    bool is_newer = built && changed > built && !text_ends(file, ".py"); /* that is not built */
    strings_t *list = !changed ? missing : is_newer ? newer : NULL;
    if (*file && list && !strings_contain(list, file))
        vec_push(list, xstrdup(file));
}

static void add_note(const strings_t *files, const char *trouble, json_t *notes)
{
    if (files->count == 1)
        json_array_append_new(notes,
                              json_sprintf("the source file %s is %s", files->items[0], trouble));
    else if (files->count)
        json_array_append_new(notes, json_sprintf("%s and %zu more source file%s are %s",
                                                  files->items[0], files->count - 1,
                                                  text_plural(files->count - 1), trouble));
}

void sources_check(const json_t *bugs, double built, json_t *notes)
{
    AUTO(strings_free) strings_t missing = {0};
    AUTO(strings_free) strings_t newer = {0};
    size_t index, position;
    const json_t *bug, *item;
    json_array_foreach (bugs, index, bug) {
        json_array_foreach (json_object_get(bug, "stack"), position, item)
            if ((json_int_t)position < json_integer_value(json_object_get(bug, "depth")))
                check_frame(item, built, &missing, &newer);
        json_array_foreach (json_object_get(bug, "suspects"), position, item)
            check_frame(json_object_get(item, "frame"), built, &missing, &newer);
    }
    add_note(&missing, "missing; for a target that was built elsewhere, give --source-map OLD=NEW",
             notes);
    add_note(&newer, "newer than the binary, so lines may have moved", notes);
}
