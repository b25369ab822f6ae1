#include "cli/plain_format.h"

#include "base/memory.h"

#include <string.h>

enum { JSON_DIGITS = 12 }; /* enough for any score, and too few to show its rounding */

struct error *plain_format_parse(const char *name, enum plain_format *ret)
{
    static const char *const names[] = {
        [PLAIN_TEXT] = "text", [PLAIN_TSV] = "tsv", [PLAIN_JSON] = "json"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i])) {
            *ret = i;
            return NULL;
        }
    return error_usage("--format takes text, tsv or json, not '%s'", name);
}

void plain_format_print_json(json_t *value)
{
    json_dumpf(value, stdout,
               JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(JSON_DIGITS));
    putchar('\n');
    json_decref(value);
}
