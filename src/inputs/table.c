#include "inputs/table.h"

#include "base/text.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define OWN_HEADER "input\tgroup\toutcome"

static bool has_semicolon_in_every_row(const char *text)
{
    bool is_quoted = false, is_blank = true, has_one = false;
    for (;; text++) {
        if (!*text || (!is_quoted && (*text == '\r' || *text == '\n'))) {
            if (!*text || (!is_blank && !has_one))
                return is_blank || has_one;
            is_blank = true;
            has_one = false;
            continue;
        }
        is_quoted ^= *text == '"';
        is_blank &= *text == ' ';
        has_one |= *text == ';' && !is_quoted;
    }
}

/* A spreadsheet writes semicolons where the comma is the decimal mark. */
static char find_separator(const char *text)
{
    return text[strcspn(text, "\t\r\n")] == '\t' ? '\t'
           : has_semicolon_in_every_row(text)    ? ';'
                                                 : ',';
}

const char *table_separator_name(const struct table *table)
{
    return table->separator == '\t' ? "tab" : table->separator == ';' ? "semicolon" : "comma";
}

struct table table_begin(const char *text, const char *name)
{
    if (text_starts(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    const char *first = text + strspn(text, " \t\r\n");
    return (struct table){.name = name,
                          .at = text,
                          .separator = find_separator(first),
                          .literal = text_starts(first, OWN_HEADER),
                          .next_line = 1};
}

static bool is_padding(const struct table *table, char byte)
{
    return !table->literal && byte != table->separator && (byte == ' ' || byte == '\t');
}

static void skip_padding(struct table *table)
{
    while (is_padding(table, *table->at))
        table->at++;
}

static bool ends_field(const struct table *table, const char *at)
{
    if (*at == '\r')
        return !table->literal || !at[1] || at[1] == '\n';
    return !*at || *at == '\n' || *at == table->separator;
}

/* Whether the comma at `at` belongs to the name so far, as both do in "id:000007,sig:06,+cov". */
static bool continues_afl_name(const char *name, const char *at)
{
    if (*at != ',' || !memmem(name, at - name, "id:", strlen("id:")))
        return false;
    const char *part = at + 1, *stop = part + strcspn(part, ",\r\n");
    size_t key_length = strspn(part, "abcdefghijklmnopqrstuvwxyz_");
    return *stop == ',' && (*part == '+' || (key_length && part[key_length] == ':'));
}

/* The byte that "xNN" stands for, or 0. */
static uint8_t escaped_byte(const char *at)
{
    if (*at != 'x' || !isxdigit((uint8_t)at[1]) || !isxdigit((uint8_t)at[2]))
        return 0;
    return strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
}

/* Moves one character, or one escape, into the field. */
static void take_character(struct table *table, bytes_t *field)
{
    char byte = *table->at++, next = *table->at;
    table->next_line += byte == '\n';
    bool is_escape = table->separator == '\t' && byte == '\\';
    if (is_escape && escaped_byte(table->at)) {
        vec_push(field, escaped_byte(table->at));
        table->at += strlen("xNN");
    } else if (is_escape && next && strchr("tn\\", next)) {
        table->at++;
        vec_push(field, next == 't' ? '\t' : next == 'n' ? '\n' : '\\');
    } else {
        vec_push(field, byte);
    }
}

static void read_plain(struct table *table, bool is_name, bytes_t *field)
{
    const char *start = table->at;
    while (!ends_field(table, table->at) ||
           (is_name && table->separator == ',' && continues_afl_name(start, table->at)))
        take_character(table, field);
    for (const char *end = table->at; end > start && is_padding(table, end[-1]); end--)
        field->count--;
}

static struct error *read_quoted(struct table *table, bytes_t *field)
{
    for (table->at++; *table->at != '"' || table->at[1] == '"';) {
        if (!*table->at)
            return error_create("%s:%zu: a quote is never closed", table->name, table->line);
        table->at += *table->at == '"';
        take_character(table, field);
    }
    table->at++;
    skip_padding(table);
    if (!ends_field(table, table->at))
        return error_create("%s:%zu: expected a %s after the closing quote", table->name,
                            table->next_line, table_separator_name(table));
    return NULL;
}

static struct error *read_row(struct table *table, strings_t *ret)
{
    table->line = table->next_line;
    for (;; table->at++) {
        AUTO_VEC bytes_t field = {0};
        skip_padding(table);
        if (*table->at == '"' && !table->literal)
            TRY(read_quoted(table, &field));
        else
            read_plain(table, !ret->count, &field);
        vec_push(ret, text_finish(&field));
        if (*table->at != table->separator)
            break;
    }
    table->at += *table->at == '\r';
    table->at += *table->at == '\n';
    table->next_line++;
    return NULL;
}

static bool has_content(const strings_t *row)
{
    vec_each (field, row)
        if ((*field)[strspn(*field, " ")])
            return true;
    return false;
}

struct error *table_next(struct table *table, strings_t *ret)
{
    for (strings_free(ret); *table->at; strings_free(ret)) {
        TRY(read_row(table, ret));
        if (has_content(ret))
            break;
    }
    return NULL;
}
