#include "inputs/label_file.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "inputs/table.h"

#include <strings.h>

static const char *const NAME_WORDS[] = {"input", "name",   "file", "path",     "trace",
                                         "crash", "sample", "test", "case",     "poc",
                                         "seed",  "id",     "item", "artifact", NULL};
static const char *const LABEL_WORDS[] = {"label", "group",  "bug",    "cluster", "class", "root",
                                          "cause", "ground", "truth",  "true",    "id",    "name",
                                          "cve",   "tag",    "bucket", NULL};

/* Whether the text is made of these words alone, as "File name" and "bug_id" are. */
static bool is_title(const char *text, const char *const *words)
{
    static const char joiners[] = " _-#";
    text += strspn(text, joiners);
    for (; *text; text += strspn(text, joiners)) {
        const char *const *word = words;
        while (*word && strncasecmp(text, *word, strlen(*word)) != 0)
            word++;
        if (!*word)
            return false;
        text += strlen(*word);
    }
    return true;
}

static bool is_header(const strings_t *fields)
{
    return fields->count >= 2 && is_title(fields->items[0], NAME_WORDS) && *fields->items[1] &&
           is_title(fields->items[1], LABEL_WORDS);
}

static const struct label_row *find_row(const struct label_file *file, const char *name)
{
    const uint64_t *index = map_find(&file->row_of, hash_text(0, name));
    return index ? &file->rows.items[*index] : NULL;
}

static struct error *check_shape(const struct table *table, const strings_t *fields, size_t columns)
{
    if (fields->count < 2 || !*fields->items[0])
        return error_create("%s:%zu: expected a name, a %s and a label", table->name, table->line,
                            table->separator == ',' ? "tab or comma,"
                                                    : table_separator_name(table));
    if (table->separator != '\t' && fields->count > columns && **vec_last(fields))
        return error_create("%s:%zu: %zu fields, but the first row has %zu; put a name that holds "
                            "a %s in double quotes",
                            table->name, table->line, fields->count, columns,
                            table_separator_name(table));
    return NULL;
}

static struct error *add_row(struct label_file *file, const char *name, const char *label,
                             size_t line)
{
    const struct label_row *earlier = find_row(file, name);
    if (earlier && strcmp(earlier->label, label) != 0)
        return error_create("%s:%zu: '%s' has the label '%s' here, but '%s' on line %zu",
                            file->name, line, name, label, earlier->label, earlier->line);
    if (!earlier) {
        *map_at(&file->row_of, hash_text(0, name)) = file->rows.count;
        vec_push(&file->rows, {xstrdup(name), xstrdup(label), line});
    }
    return NULL;
}

static struct error *parse_rows(const char *text, struct label_file *file)
{
    struct table table = table_begin(text, file->name);
    AUTO(strings_free) strings_t fields = {0};
    TRY(table_next(&table, &fields));
    size_t columns = fields.count;
    if (is_header(&fields))
        TRY(table_next(&table, &fields));
    while (fields.count) {
        TRY(check_shape(&table, &fields, columns));
        TRY(add_row(file, fields.items[0], fields.items[1], table.line));
        TRY(table_next(&table, &fields));
    }
    return file->rows.count ? NULL : error_create("%s names no inputs", file->name);
}

struct error *label_file_parse(FILE *in, const char *name, struct label_file *ret)
{
    *ret = (struct label_file){.name = name};
    AUTO_FREE char *text = NULL;
    ssize_t size = getdelim(&text, &(size_t){0}, '\0', in);
    if (ferror(in))
        return error_os("cannot read %s", name);
    if (size > 0 && !text[size - 1])
        return error_create("%s holds a NUL byte: save it as UTF-8 text", name);
    return parse_rows(size > 0 ? text : "", ret);
}

struct error *label_file_read(const char *path, struct label_file *ret)
{
    *ret = (struct label_file){0};
    AUTO_FCLOSE FILE *in = fopen(path, "re");
    return in ? label_file_parse(in, path, ret) : error_os("cannot read %s", path);
}

void label_file_free(struct label_file *file)
{
    vec_each (row, &file->rows) {
        free(row->name);
        free(row->label);
    }
    vec_free(&file->rows);
    map_free(&file->row_of);
}

/* The rows of one file whose whole name the other lacks, by the hash of the last component. */
struct leftovers {
    const struct label_file *file;
    struct map first, last; /* indexes of rows, which differ where a component is ambiguous */
};

static void leftovers_free(struct leftovers *leftovers)
{
    map_free(&leftovers->first);
    map_free(&leftovers->last);
}

static struct leftovers find_leftovers(const struct label_file *file,
                                       const struct label_file *other)
{
    struct leftovers leftovers = {file};
    for (size_t i = 0; i < file->rows.count; i++) {
        const char *name = file->rows.items[i].name;
        if (find_row(other, name))
            continue;
        uint64_t key = hash_text(0, path_name(name));
        if (map_add(&leftovers.first, key))
            *map_at(&leftovers.first, key) = i;
        *map_at(&leftovers.last, key) = i;
    }
    return leftovers;
}

static struct error *check_unambiguous(const struct leftovers *leftovers, uint64_t key)
{
    const struct label_row *first = &leftovers->file->rows.items[map_get(&leftovers->first, key)];
    const struct label_row *last = &leftovers->file->rows.items[map_get(&leftovers->last, key)];
    if (first == last)
        return NULL;
    return error_create("%s:%zu: the name '%s' is ambiguous: it could be '%s', or '%s' on line "
                        "%zu; use the same paths in both files",
                        leftovers->file->name, last->line, path_name(last->name), last->name,
                        first->name, first->line);
}

struct error *label_file_match(const struct label_file *file, const struct label_file *other,
                               const struct label_row **partners)
{
    for (size_t i = 0; i < file->rows.count; i++)
        partners[i] = find_row(other, file->rows.items[i].name);
    AUTO(leftovers_free) struct leftovers ours = find_leftovers(file, other);
    AUTO(leftovers_free) struct leftovers theirs = find_leftovers(other, file);
    map_each (entry, &ours.first) {
        const uint64_t *partner = map_find(&theirs.first, entry->key);
        if (!partner)
            continue;
        TRY(check_unambiguous(&ours, entry->key));
        TRY(check_unambiguous(&theirs, entry->key));
        partners[entry->value] = &other->rows.items[*partner];
    }
    return NULL;
}
