#include "target/options_file.h"

#include "base/file.h"
#include "base/text.h"
#include "crash/lines.h"

#include <ctype.h>
#include <unistd.h>

enum { MAX_SIZE = 1 << 20 };

static char *trim(char *text)
{
    for (char *end = text + strlen(text); end > text && isspace((uint8_t)end[-1]);)
        *--end = '\0';
    return text + strspn(text, " \t");
}

static char *change_case(char *text, int (*change)(int))
{
    for (char *at = text; *at; at++)
        *at = (char)change((uint8_t)*at);
    return text;
}

/* ClusterFuzz draws a number for "random(1, 9)". The largest allows what any draw did. */
static void add_flag(const char *name, const char *value, struct options_file *file)
{
    const char *comma = text_starts(value, "random(") ? strchr(value, ',') : NULL;
    vec_push(&file->flags, comma ? xformat("-%s=%ld", name, strtol(comma + 1, NULL, 10))
                                 : xformat("-%s=%s", name, value));
}

static void add_setting(char *section, char *name, const char *value, struct options_file *file)
{
    change_case(name, tolower);
    if (!strcmp(section, "libfuzzer")) {
        add_flag(name, value, file);
    } else if (strcmp(section, "env") != 0) {
        AUTO_FREE char *sanitizer = change_case(xstrdup(section), toupper);
        vec_push(&file->variables, xformat("%s_OPTIONS=%s=%s", sanitizer, name, value));
    } else if (!strcmp(name, "afl_driver_dont_defer") || !strcmp(name, "godebug")) {
        /* ClusterFuzz sets no others, so no crash was found with them. */
        vec_push(&file->variables, xformat("%s=%s", change_case(name, toupper), value));
    }
}

static bool is_known(const char *section)
{
    static const char *const names[] = {"libfuzzer", "asan", "msan", "ubsan", "hwasan", "env"};
    for (size_t i = 0; section && i < COUNT_OF(names); i++)
        if (!strcmp(section, names[i]))
            return true;
    return false;
}

/* Other sections may hold anything: the file may as well be the program's own. */
static struct error *parse(const char *path, const strings_t *lines, struct options_file *file)
{
    char *section = NULL;
    for (size_t i = 0; i < lines->count; i++) {
        char *line = trim(lines->items[i]);
        if (*line == '[' && strchr(line, ']')) {
            *strchr(line, ']') = '\0';
            section = line + 1;
        } else if (*line && !strchr("#;", *line) && is_known(section)) {
            char *value = line, *name = trim(strsep(&value, "=:"));
            if (!value || !*name)
                return error_create("%s:%zu: a line of [%s] must read NAME = VALUE", path, i + 1,
                                    section);
            add_setting(section, name, trim(value), file);
        }
    }
    return NULL;
}

struct error *options_file_read(const char *program, struct options_file *ret)
{
    AUTO_FREE char *path = xformat("%s.options", program);
    AUTO_VEC bytes_t text = {0};
    if (access(path, F_OK) || folder_exists(path))
        return NULL;
    TRY(file_read(path, MAX_SIZE, &text));
    AUTO(lines_free) struct lines lines = lines_split(&text);
    return parse(path, &lines.all, ret);
}

void options_file_free(struct options_file *file)
{
    strings_free(&file->flags);
    strings_free(&file->variables);
}
