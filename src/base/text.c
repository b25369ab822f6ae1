#include "base/text.h"

#include "base/secrets.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void open_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* The length of the printable character at `text`, or 0. Needs the UTF-8 locale. */
static size_t printable_length(const char *text, size_t size)
{
    wchar_t wide;
    size_t length = mbrtowc(&wide, text, size, &(mbstate_t){0});
    if (length > size || !iswprint(wide))
        return 0;
    bool reorders = (wide >= 0x202a && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069);
    return reorders ? 0 : length;
}

char *text_inert(const void *data, size_t size, enum text_shape shape)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8);
    locale_t previous = uselocale(utf8);
    const char *text = data;
    bytes_t out = {0};
    for (size_t at = 0; at < size;) {
        bool plain = (text[at] >= ' ' && text[at] < 0x7f) ||
                     (shape == TEXT_LINES && (text[at] == '\n' || text[at] == '\t'));
        size_t length = plain ? 1 : printable_length(text + at, size - at);
        if (length)
            vec_append(&out, text + at, length);
        else
            text_append(&out, "\\x%02x", (uint8_t)text[at]);
        at += MAX(length, 1);
    }
    uselocale(previous);
    return text_finish(&out);
}

char *text_line(const char *text)
{
    return text_inert(text, strlen(text), TEXT_ONE_LINE);
}

char *text_shell_word(const char *word)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                               "0123456789_-+=./:,@%";
    if (*word && !word[strspn(word, safe)])
        return xstrdup(word);
    AUTO_FREE char *inert = text_line(word);
    bool needs_escapes = strcmp(inert, word) != 0;
    bytes_t out = {0};
    text_append(&out, needs_escapes ? "$'" : "'");
    for (const uint8_t *at = (const uint8_t *)word; *at; at++) {
        if (needs_escapes && (*at < ' ' || *at >= 0x7f || *at == '\'' || *at == '\\'))
            text_append(&out, "\\x%02x", *at);
        else if (*at == '\'')
            text_append(&out, "'\\''");
        else
            vec_push(&out, *at);
    }
    vec_push(&out, '\'');
    return text_finish(&out);
}

char *text_shell_command(char *const *words)
{
    AUTO(secrets_free) secrets_t secrets = {0};
    secrets_find(words, &secrets);
    bytes_t out = {0};
    for (; *words; words++) {
        if (out.count)
            vec_push(&out, ' ');
        secrets_quote(&secrets, *words, &out);
    }
    return text_finish(&out);
}

void text_put_tsv(FILE *out, const char *text)
{
    bytes_t field = {0};
    for (; *text; text++) {
        if (*text == '\t' || *text == '\n' || *text == '\\')
            text_append(&field, "\\%c", *text == '\t' ? 't' : *text == '\n' ? 'n' : '\\');
        else
            vec_push(&field, *text);
    }
    AUTO_FREE char *exact = text_finish(&field);
    AUTO_FREE char *inert = text_line(exact);
    fputs(inert, out);
}

char *text_duration(double seconds)
{
    long whole = (long)(seconds + 0.5);
    if (whole < 10)
        return xformat("%.1fs", seconds);
    if (whole < 60)
        return xformat("%lds", whole);
    if (whole < 3600)
        return xformat("%ldm%02lds", whole / 60, whole % 60);
    return xformat("%ldh%02ldm", whole / 3600, whole / 60 % 60);
}

void text_append(bytes_t *buffer, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvformat(format, list);
    va_end(list);
    vec_append(buffer, text, strlen(text));
}

char *text_finish(bytes_t *buffer)
{
    vec_push(buffer, '\0');
    char *text = (char *)buffer->items;
    *buffer = (bytes_t){0};
    return text;
}

bool text_starts_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts(text, *prefixes))
            return true;
    return false;
}
