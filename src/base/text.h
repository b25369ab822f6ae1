/* Names, symbols and target output are arbitrary bytes. These make them safe to show.
 * The caller frees every returned string. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <ctype.h>
#include <stdio.h>

enum text_shape { TEXT_ONE_LINE, TEXT_LINES /* keeps newlines and tabs */ };

/* Valid UTF-8 without control characters: any other byte becomes \xNN. */
char *text_inert(const void *data, size_t size, enum text_shape shape);
/* text_inert() for a string that must stay on one line. */
char *text_line(const char *text);
/* One word for a shell such as bash, quoted only if need be, and itself inert. */
char *text_shell_word(const char *word);
/* The NULL-terminated `words` as a command to paste, without its secrets: see secrets.h. */
char *text_shell_command(char *const *words);
/* Writes a TSV field: tabs, newlines and backslashes as \t, \n and \\. Any other byte that is
 * not inert becomes \xNN, so the field is safe to show and still exact. */
void text_put_tsv(FILE *out, const char *text);
/* "0.4s", "12s", "3m05s" or "2h10m". */
char *text_duration(double seconds);

PRINTF_LIKE(2) void text_append(bytes_t *buffer, const char *format, ...);
/* Ends the buffer with a NUL and hands it over as a string. */
char *text_finish(bytes_t *buffer);

static inline bool text_starts(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* Whether `text` starts with one of the NULL-terminated `prefixes`. */
bool text_starts_any(const char *text, const char *const *prefixes);

static inline bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && !strcmp(text + length - tail, suffix);
}

/* Whether it may stand in an identifier of C. */
static inline bool text_is_name_part(char letter)
{
    return isalnum((uint8_t)letter) || letter == '_';
}

static inline const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}
