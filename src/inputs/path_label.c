#include "inputs/path_label.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MESSAGE_SIZE = 256 };

struct regex {
    const char *pattern;
    pcre2_code *code;
    pcre2_match_data *match;
};

static void regex_free(struct regex *regex)
{
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
}

static struct error *regex_compile(struct regex *regex)
{
    int status;
    size_t offset;
    regex->code = pcre2_compile((PCRE2_SPTR)regex->pattern, PCRE2_ZERO_TERMINATED,
                                PCRE2_MATCH_INVALID_UTF | PCRE2_UCP, &status, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR message[MESSAGE_SIZE];
        pcre2_get_error_message(status, message, sizeof message);
        return error_usage("bad regular expression '%s': %s at offset %zu", regex->pattern,
                           (char *)message, offset);
    }
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    return NULL;
}

static struct error *find_label(const struct regex *regex, const char *path, strings_t *ret)
{
    int status =
        pcre2_match(regex->code, (PCRE2_SPTR)path, PCRE2_ZERO_TERMINATED, 0, 0, regex->match, NULL);
    const size_t *bounds = pcre2_get_ovector_pointer(regex->match);
    if (pcre2_get_ovector_count(regex->match) > 1)
        bounds += 2;
    if (status <= 0 || bounds[0] >= bounds[1])
        return error_create("the regular expression '%s' finds no label in the path %s",
                            regex->pattern, path);
    vec_push(ret, xmemdup(path + bounds[0], bounds[1] - bounds[0]));
    return NULL;
}

struct error *path_labels_find(const char *pattern, const strings_t *paths, strings_t *ret)
{
    AUTO(regex_free) struct regex regex = {pattern};
    TRY(regex_compile(&regex));
    vec_each (path, paths)
        TRY(find_label(&regex, *path, ret));
    return NULL;
}
