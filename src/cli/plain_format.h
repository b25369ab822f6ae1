/* The output formats of the commands that read no store. */
#pragma once

#include "base/error.h"

#include <jansson.h>

enum plain_format { PLAIN_TEXT, PLAIN_TSV, PLAIN_JSON };

#define PLAIN_FORMAT_HELP "text (default), tsv or json"

struct error *plain_format_parse(const char *name, enum plain_format *ret);
/* Prints the value on standard output, and releases it. */
void plain_format_print_json(json_t *value);
