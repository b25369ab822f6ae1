/* From a frame of a report to its function in the source, parsed with the flags of its build. */
#include "base/file.h"
#include "base/text.h"
#include "explain/documents.h"
#include "fix/parsed_file.h"

#include <ctype.h>
#include <glob.h>

enum { MAX_SOURCE_SIZE = 64 << 20, MOST_UNITS = 12, FARTHEST_MOVE = 400 };

void parser_free(struct parser *parser)
{
    vec_each (at, &parser->files) {
        struct parsed_file *file = *at;
        vec_each (function, &file->functions)
            syntax_destroy_function(*function);
        if (file->unit)
            clang.disposeTranslationUnit(file->unit);
        vec_free(&file->functions);
        free(file->name);
        free(file->text);
        free(file);
    }
    vec_free(&parser->files);
}

static bool is_source(const char *word)
{
    const char *suffix = strrchr(word, '.');
    AUTO_FREE char *padded = xformat("%s ", suffix ?: "none");
    return *word != '-' && strstr(".c .cc .cpp .cxx .C .c++ ", padded);
}

/* Only the flags that decide what the text means: clang may not know the others. */
static void add_flags(const struct compilation *compilation, words_t *ret)
{
    static const char *const valued[] = {"-I", "-D",      "-U",         "-include", "-isystem",
                                         "-x", "-iquote", "-idirafter", NULL};
    static const char *const plain[] = {"-std=", "-O", "-funsigned-char", "-fgnu89", "-m32", NULL};
    const strings_t *words = &compilation->arguments;
    for (size_t i = 1; i < words->count; i++) {
        if (text_starts_any(words->items[i], valued) || text_starts_any(words->items[i], plain))
            vec_push(ret, words->items[i]);
        for (const char *const *flag = valued; *flag; flag++)
            if (!strcmp(*flag, words->items[i]) && i + 1 < words->count)
                vec_push(ret, words->items[++i]);
    }
}

static void parse(struct parsed_file *file, const char *path, const struct compilation *compilation,
                  const char *source)
{
    AUTO_VEC words_t words = {0};
    AUTO(globfree) glob_t builtin = {0};
    AUTO_FREE char *folder = xformat("-working-directory=%s", compilation->folder);
    const char *const first[] = {folder, "-w", "-ferror-limit=0", "-fno-spell-checking"};
    vec_append(&words, first, COUNT_OF(first));
    if (strstr(path_name(compilation->arguments.items[0]), "++"))
        vec_push(&words, "-xc++");
    add_flags(compilation, &words);
    /* Without a compiler beside it, libclang has no stddef.h of its own. */
    if (!glob("/usr/lib/gcc/*/*/include", 0, NULL, &builtin))
        vec_append(&words, ((const char *[]){"-idirafter", builtin.gl_pathv[0]}), 2);
    file->unit = clang.parseTranslationUnit(clang.index, source, words.items, (int)words.count,
                                            NULL, 0, CLANG_KEEP_GOING);
    file->handle = file->unit ? clang.getFile(file->unit, path) : NULL;
}

/* Whether the translation unit defines the function. It is kept only then. */
static bool try_unit(struct parsed_file *file, const char *path,
                     const struct compilation *compilation, const char *source, size_t offset)
{
    parse(file, path, compilation, source);
    struct function *function = file->handle ? syntax_read_function(file, offset) : NULL;
    if (function)
        vec_push(&file->functions, function);
    else if (file->unit)
        clang.disposeTranslationUnit(TAKE(file->unit));
    return function;
}

/* 2 if the source is the file, 1 if it names it, and else 0. */
static int kinship(const char *source, const char *path)
{
    AUTO_VEC bytes_t text = {0};
    AUTO_FREE char *real = realpath(source, NULL);
    if (real && !strcmp(real, path))
        return 2;
    error_destroy(file_read(source, MAX_SOURCE_SIZE, &text));
    return text.count && memmem(text.items, text.count, path_name(path), strlen(path_name(path)));
}

/* A header, or a file that another includes, is parsed as a part of that one. */
static struct error *open_unit(const struct source_tree *tree, struct parsed_file *file,
                               size_t offset)
{
    const compilations_t *compilations;
    TRY(tree->list_compilations(tree->context, file->name, &compilations));
    AUTO_FREE char *path = path_join(tree->root, file->name);
    for (int wanted = 2, tried = 0; wanted >= 0; wanted--)
        vec_each (compilation, compilations)
            vec_each (word, &compilation->arguments) {
                AUTO_FREE char *source =
                    **word == '/' ? xstrdup(*word) : path_join(compilation->folder, *word);
                if (is_source(*word) && tried < MOST_UNITS && kinship(source, path) == wanted &&
                    (tried++, try_unit(file, path, compilation, source, offset)))
                    return NULL;
            }
    if (!compilations->count) /* the build went round the compilers in PATH */
        try_unit(file, path, &(struct compilation){(char *)tree->root, {(char *[]){"cc"}, 1}}, path,
                 offset);
    return NULL;
}

static struct error *open_file(struct parser *parser, const char *name, struct parsed_file **ret)
{
    vec_each (file, &parser->files)
        if (!strcmp((*file)->name, name)) {
            *ret = *file;
            return NULL;
        }
    AUTO_VEC bytes_t text = {0};
    AUTO_FREE char *path = path_join(parser->tree->root, name);
    TRY(file_read(path, MAX_SOURCE_SIZE, &text));
    *ret = xcalloc(1, sizeof **ret);
    **ret = (struct parsed_file){xstrdup(name), xmemdup(text.items, text.count), text.count};
    vec_push(&parser->files, *ret);
    return NULL;
}

/* A report keeps only the start of a line, and escapes what is not text. */
static bool reads_as(const char *line, const char *quoted)
{
    for (; *quoted && *quoted != '\\'; quoted++) {
        line += strspn(line, " \t");
        if (*quoted != ' ' && *quoted != *line++)
            return false;
    }
    return true;
}

/* The nearest line that reads as the frame's did, since an earlier patch may have moved it. */
static bool find_line(const struct parsed_file *file, const json_t *frame, struct position *ret)
{
    const char *quoted = json_string_value(json_object_get(frame, "source")) ?: "";
    json_int_t wanted = document_integer(frame, "line"), column = document_integer(frame, "column");
    int line = 1;
    for (size_t start = 0; start < file->size && line <= wanted + FARTHEST_MOVE; line++) {
        size_t end = start + strcspn(file->text + start, "\n");
        if (llabs(line - wanted) < (ret->line ? llabs(ret->line - wanted) : FARTHEST_MOVE) &&
            reads_as(file->text + start, quoted))
            *ret = (struct position){NULL, start, end, MIN(start + MAX(column, 1) - 1, end), line};
        start = end + 1;
    }
    return ret->line;
}

static const struct function *find_function(struct parsed_file *file, size_t offset)
{
    vec_each (function, &file->functions)
        if ((*function)->root->start <= offset && offset <= (*function)->root->end)
            return *function;
    struct function *function = file->unit ? syntax_read_function(file, offset) : NULL;
    if (function)
        vec_push(&file->functions, function);
    return function;
}

static void add_note(struct parser *parser, char *note)
{
    if (strings_contain(parser->notes, note))
        free(note);
    else
        vec_push(parser->notes, note);
}

struct error *parser_find(struct parser *parser, const json_t *frame, struct position *ret)
{
    const char *path = json_string_value(json_object_get(frame, "file"));
    json_int_t line = document_integer(frame, "line");
    *ret = (struct position){0};
    if (!path || !line)
        return NULL;
    AUTO_FREE char *name = parser->tree->locate(parser->tree->context, path);
    struct parsed_file *file;
    if (!name) {
        add_note(parser, xformat("%s is not among the sources", path));
        return NULL;
    }
    TRY(open_file(parser, name, &file));
    if (!find_line(file, frame, ret)) {
        add_note(parser, xformat("line %lld of %s has changed since the triage", line, name));
        return NULL;
    }
    size_t offset = MAX(ret->column, ret->start + strspn(file->text + ret->start, " \t"));
    if (!file->unit)
        TRY(open_unit(parser->tree, file, offset));
    if (!(ret->function = find_function(file, offset)))
        add_note(parser, xformat("the parser found no function at %s:%d", name, ret->line));
    return NULL;
}
