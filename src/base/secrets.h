/* The values of variables that may be secrets, which no result may hold. They come from igor's own
 * environment, and from assignments in the target's command, as in "env NAME=value ./target". */
#pragma once

#include "base/vec.h"

struct secret {
    char *name, *value;
};
typedef VEC(struct secret) secrets_t;

/* Fills `ret` for the NULL-terminated `command`. Threads may then share it. */
void secrets_find(char *const *command, secrets_t *ret);
void secrets_free(secrets_t *secrets);

/* Overwrites each secret in `text` with as many asterisks, also one that its end cuts short. */
void secrets_mask(const secrets_t *secrets, void *text, size_t size);
/* Appends `word`, quoted for a shell, with "${NAME:?}" in place of each secret. The shell stops
 * there, and says so, if the variable is not set. */
void secrets_quote(const secrets_t *secrets, const char *word, bytes_t *ret);
/* The first variable that a command so quoted needs and the environment lacks, or NULL. The caller
 * frees it. */
char *secrets_first_unset(const char *command);
