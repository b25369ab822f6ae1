/* The source's names for the values of a cause. A name counts only if its line spells it. */
#pragma once

#include "arch/x86_64/effect.h"
#include "explain/sources.h"
#include "explain/spelling.h"
#include "violation/cause.h"

/* It keeps the files that it has read. Start one with only its program set. */
struct namer {
    struct program *program;
    source_files_t files;
};

struct name {
    char *text;       /* NULL if it has none */
    struct spot spot; /* whose line spells it */
    bool is_assigned; /* the name has the value once that line has run, and else before */
    /* Its type, and where a debugger finds it. The size is 0 if only the source tells the name. */
    struct source_variable variable;
};

void namer_free(struct namer *namer);
void name_free(struct name *name);

/* Leaves `ret` empty without a line or its file. `lines_after` may be negative. */
void names_read_line(struct namer *namer, struct spot spot, int lines_after, struct spelling *ret);
/* The column of the spot, or 0. */
int names_column(struct namer *namer, struct spot spot);

struct name names_find(struct namer *namer, const struct link *link);
/* The variable that has a role in the instruction at a place. */
struct name names_find_at(struct namer *namer, place_t place, enum variable_role role, uint8_t reg);
/* The link's value as its variable holds it. One of 64 bits without a sign may show as negative. */
int64_t name_value(const struct name *name, const struct link *link);

bool names_share_function(struct namer *namer, struct spot a, struct spot b);
/* Whether the expression can be worked out just before the spot's line, as that line would. */
bool names_hold_before(struct namer *namer, struct spot spot, const char *expression);
/* Whether a test of the name's value can stand next to its line, and sees that value there. */
bool names_can_test(struct namer *namer, const struct name *name);
/* Whether what it means at `from` is what it means at `to`, as far as their function shows. */
bool names_carry_over(struct namer *namer, struct spot from, struct spot to,
                      const char *expression);
