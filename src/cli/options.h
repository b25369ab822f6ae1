/* Command-line parsing. Each command lists its options in a table, which also gives its --help. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum option_type {
    OPTION_FLAG,   /* bool */
    OPTION_TEXT,   /* const char * */
    OPTION_LIST,   /* words_t, which gains each value; the caller frees the array */
    OPTION_NUMBER, /* uint64_t, from `minimum` to `maximum` (0: no maximum) */
    OPTION_TIME,   /* double, in seconds */
    OPTION_RATIO,  /* double, from 0 to 1 */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): tables read best in this order */
struct option_spec {
    char letter;      /* or 0 */
    const char *name; /* the long form; NULL ends a table */
    enum option_type type;
    void *value;                    /* keeps its default unless the option is given */
    const char *placeholder, *help; /* without help it is not listed */
    uint64_t minimum, maximum;
};

#define FOLDER_OPTION(folder) \
    { \
        'o', "output", OPTION_TEXT, folder, "DIR", "the triage's folder (default: igor-out)" \
    }
#define UNCONFINED_OPTION(flag) \
    { \
        0, "unconfined", OPTION_FLAG, flag, NULL, \
            "let the target change files and use the network" \
    }
#define SOURCE_MAP_OPTION(values) \
    { \
        0, "source-map", OPTION_LIST, values, "OLD=NEW", \
            "sources built in OLD are in NEW; may be repeated" \
    }

struct usage {
    const char *synopsis;                             /* "igor score LABELS GROUPS" */
    const char *description;                          /* lines of at most 80 columns */
    const char *examples;                             /* indented by two spaces */
    const struct option_spec *options, *more_options; /* either may be NULL */
    bool takes_target;                                /* words after "--" are a command */
};

/* These point into argv. */
struct arguments {
    char **operands;
    size_t operand_count;
    char **target; /* NULL-terminated; NULL if there was no "--" */
    bool helped;   /* --help was printed, so the command has nothing left to do */
};

/* argv[0] is the command's name. Reorders argv. */
struct error *options_parse(const struct usage *usage, int argc, char **argv,
                            struct arguments *ret);
