#include "base/secrets.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <unistd.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define LETTERS CAPITALS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define SHELL_BREAKS " \t\n;&|()"
#define REFERENCE_START "\"${"
#define REFERENCE_END ":?}\""

/* In bytes. Text holds a shorter value by chance, and few words are longer. */
enum { SHORTEST_SECRET = 6, LONGEST_WORD = 20 };

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (!fnmatch(*patterns, name, FNM_CASEFOLD))
            return true;
    return false;
}

static bool is_named_as_secret(const char *name)
{
    /* clang-format off */
    static const char *const patterns[] = {
        "*AUTH", "*AUTH_*", "*COOKIE*", "*CREDENTIAL*", "*KEY", "*KEY_*", "*PASS", "*PASSPHRASE*",
        "*PASSW*", "PIN", "*_PIN", "*_PW", "*_PWD", "*SECRET*", "*TOKEN", "*TOKEN_*", NULL};
    /* clang-format on */
    return matches_any(name, patterns);
}

static bool is_known_as_harmless(const char *name)
{
    /* clang-format off */
    static const char *const patterns[] = {
        "*SAN_OPTIONS", "*SAN_SYMBOLIZER_PATH", "AFL_MAP_SIZE", "AFL_PRELOAD", "*FLAGS", "CC", "CXX",
        "GLIBC_TUNABLES", "GODEBUG", "GOTRACEBACK", "G_DEBUG", "G_SLICE", "HOME", "LANG", "LANGUAGE",
        "LC_*", "LD_*", "LOGNAME", "MALLOC_*", "OLDPWD", "OMP_*", "PATH", "PWD", "PYTHONHASHSEED",
        "PYTHONMALLOC", "PYTHONPATH", "QT_QPA_PLATFORM", "RUST_*", "SHELL", "TERM", "TMPDIR", "TZ",
        "USER", "XDG_*", "_", NULL};
    /* clang-format on */
    return matches_any(name, patterns);
}

/* Of a file that exists, or of the input. */
static bool is_path(const char *value)
{
    return !access(value, F_OK) || strstr(value, "@@") || strstr(value, "___FILE___");
}

static bool may_be_secret(const char *name, const char *value, bool is_inherited)
{
    size_t length = strlen(value);
    if (!length || is_path(value) || (is_inherited && length < SHORTEST_SECRET))
        return false;
    if (is_named_as_secret(name))
        return true;
    /* An environment is full of words such as "address", which a report needs for itself. */
    bool is_word = length <= LONGEST_WORD && !value[strspn(value, LETTERS)];
    return length >= SHORTEST_SECRET && !is_known_as_harmless(name) && !(is_inherited && is_word);
}

/* The length of the name in "NAME=...", or 0. */
static size_t assigned_name(const char *text)
{
    size_t length = strspn(text, LETTERS DIGITS);
    return text[length] == '=' && !isdigit((uint8_t)*text) ? length : 0;
}

static void add_variable(const char *name, const char *value, bool is_inherited, secrets_t *ret)
{
    if (!may_be_secret(name, value, is_inherited))
        return;
    vec_push(ret, {xstrdup(name), xstrdup(value)});
    /* A message keeps only one line of a key. */
    AUTO_FREE char *lines = strchr(value, '\n') ? xstrdup(value) : NULL;
    for (char *rest = lines, *line; (line = strsep(&rest, "\r\n"));)
        if (strlen(line) >= SHORTEST_SECRET)
            vec_push(ret, {xstrdup(name), xstrdup(line)});
}

/* What lies between the quotes, if the text starts and ends with one. */
static char *unquote(const char *text)
{
    size_t length = strlen(text);
    bool is_quoted = length > 1 && strchr("'\"", *text) && text[length - 1] == *text;
    return is_quoted ? xmemdup(text + 1, length - 2) : xstrdup(text);
}

/* "NAME=value", also as an option's value: "--setenv=NAME=value", "-ENAME=value". Unless the word
 * stands where variables are set, "mode=fast" is just an argument. */
static void read_assignment(const char *word, bool sets_variables, bool is_in_script,
                            secrets_t *ret)
{
    if (text_starts(word, "--") && strchr(word, '='))
        word = strchr(word, '=') + 1;
    else if (text_starts(word, "-e") || text_starts(word, "-E"))
        word += strlen("-e");
    size_t length = assigned_name(word);
    if (!length)
        return;
    const char *text = word + length + 1;
    AUTO_FREE char *name = xmemdup(word, length),
                   *value = is_in_script ? unquote(text) : xstrdup(text);
    bool is_computed = is_in_script && *text != '\'' && (*value == '$' || *value == '`');
    if (!is_computed &&
        (sets_variables || !name[strspn(name, CAPITALS DIGITS)] || is_named_as_secret(name)))
        add_variable(name, value, false, ret);
}

/* Whether the word after this one may set a variable. */
static bool leads_to_variables(const char *word, bool sets_variables)
{
    static const char *const setters[] = {"env", "export", "sudo", "-e", "--env", NULL};
    return matches_any(path_name(word), setters) ||
           (sets_variables && (*word == '-' || assigned_name(word)));
}

static const char *end_of_word(const char *at)
{
    for (char quote = '\0'; *at && (quote || !strchr(SHELL_BREAKS, *at)); at++)
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("'\"", *at))
            quote = *at;
    return at;
}

/* The "-c" of a shell, perhaps among other letters, or the "-S" of env. */
static bool leads_to_script(const char *word)
{
    return !fnmatch("-*[cS]", word, 0) && !word[1 + strspn(word + 1, LETTERS)];
}

static void read_script(const char *script, secrets_t *ret)
{
    bool sets_variables = true, is_script = false;
    for (const char *at = script, *end; *at; at = end + !!*end) {
        end = end_of_word(at);
        AUTO_FREE char *word = xmemdup(at, end - at), *inner = unquote(word);
        if (is_script && strcmp(inner, word) != 0)
            read_script(inner, ret);
        else
            read_assignment(inner, sets_variables, true, ret);
        if (*word) {
            sets_variables = leads_to_variables(inner, sets_variables);
            is_script = leads_to_script(word);
        }
        sets_variables |= *end && !isblank((uint8_t)*end);
    }
}

static void read_command(char *const *command, secrets_t *ret)
{
    bool sets_variables = false, is_script = false;
    for (char *const *word = command; *word; word++) {
        if (text_starts(*word, "-S") || text_starts(*word, "--split-string="))
            read_script(*word + ((*word)[1] == 'S' ? strlen("-S") : strlen("--split-string=")),
                        ret);
        else if (is_script || (**word != '-' && !assigned_name(*word)))
            read_script(*word, ret);
        else
            read_assignment(*word, sets_variables, false, ret);
        /* As bwrap takes it. */
        if (!strcmp(*word, "--setenv") && word[1] && word[2] &&
            !word[1][strspn(word[1], LETTERS DIGITS)])
            add_variable(word[1], word[2], false, ret);
        sets_variables = leads_to_variables(*word, sets_variables);
        is_script = leads_to_script(*word);
    }
}

void secrets_find(char *const *command, secrets_t *ret)
{
    read_command(command, ret);
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xmemdup(*entry, assigned_name(*entry));
        if (*name)
            add_variable(name, *entry + strlen(name) + 1, true, ret);
    }
}

void secrets_free(secrets_t *secrets)
{
    vec_each (secret, secrets) {
        free(secret->name);
        free(secret->value);
    }
    vec_free(secrets);
}

/* A job's number may well be part of the target's path, which commands and stacks need whole. */
static bool is_within_path(const char *text, size_t size, size_t start, size_t end)
{
    static const char breaks[] = SHELL_BREAKS "'\"<>=:+,";
    while (start && !strchr(breaks, text[start - 1]))
        start--;
    while (end < size && !strchr(breaks, text[end]))
        end++;
    AUTO_FREE char *path = xmemdup(text + start, end - start);
    return !access(path, F_OK);
}

/* How many bytes of the secret stand at `at`: all, those that the text has room for, or none. */
static size_t match(const struct secret *secret, const char *text, size_t size, size_t at)
{
    if (text[at] != *secret->value)
        return 0;
    size_t length = strnlen(secret->value, size - at), name = strlen(secret->name);
    if (memcmp(text + at, secret->value, length) != 0)
        return 0;
    if (length >= SHORTEST_SECRET)
        return is_within_path(text, size, at, at + length) ? 0 : length;
    /* A short one counts only after its name. */
    size_t end = at - (at && strchr("'\"", text[at - 1]));
    bool is_assigned =
        end > name && text[end - 1] == '=' && !memcmp(text + end - 1 - name, secret->name, name);
    return is_assigned && !secret->value[length] ? length : 0;
}

struct span {
    size_t at, length;
};

void secrets_mask(const secrets_t *secrets, void *text, size_t size)
{
    /* One secret may lie within another, so all are found before any is overwritten. */
    AUTO_VEC VEC(struct span) found = {0};
    char *start = text;
    vec_each (secret, secrets)
        for (char *at = start; size && (at = memchr(at, *secret->value, start + size - at));) {
            size_t length = match(secret, start, size, at - start);
            if (length)
                vec_push(&found, {at - start, length});
            at += MAX(length, 1);
        }
    vec_each (each, &found)
        memset(start + each->at, '*', each->length);
}

static const struct secret *longest_at(const secrets_t *secrets, const char *word, size_t size,
                                       size_t at)
{
    const struct secret *longest = NULL;
    vec_each (secret, secrets) {
        size_t length = match(secret, word, size, at);
        if (length && !secret->value[length] && (!longest || length > strlen(longest->value)))
            longest = secret;
    }
    return longest;
}

static void quote_part(const char *start, size_t size, bytes_t *ret)
{
    AUTO_FREE char *part = xmemdup(start, size), *quoted = text_shell_word(part);
    text_append(ret, "%s", quoted);
}

void secrets_quote(const secrets_t *secrets, const char *word, bytes_t *ret)
{
    size_t size = strlen(word), done = 0;
    for (size_t at = 0; at < size; at = MAX(at + 1, done)) {
        const struct secret *secret = longest_at(secrets, word, size, at);
        if (!secret)
            continue;
        if (at > done)
            quote_part(word + done, at - done, ret);
        text_append(ret, REFERENCE_START "%s" REFERENCE_END, secret->name);
        done = at + strlen(secret->value);
    }
    if (done < size || !size)
        quote_part(word + done, size - done, ret);
}

char *secrets_first_unset(const char *command)
{
    bool is_quoted = false;
    for (const char *at = command; *at; at++) {
        is_quoted ^= *at == '\'';
        if (!is_quoted && text_starts(at, REFERENCE_START)) {
            const char *start = at + strlen(REFERENCE_START);
            AUTO_FREE char *name = xmemdup(start, strspn(start, LETTERS DIGITS));
            const char *value = getenv(name);
            if (!value || !*value)
                return TAKE(name);
        }
        at += !is_quoted && *at == '\\' && at[1];
    }
    return NULL;
}
