#include "cli/options.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>

enum { FIRST_LONG_OPTION = 256 };

typedef VEC(struct option_spec) specs_t;

static struct error *parse_number(const struct option_spec *spec, const char *text)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10), maximum = spec->maximum ?: UINT64_MAX;
    if (isdigit((uint8_t)*text) && !*end && !errno && number >= spec->minimum &&
        number <= maximum) {
        *(uint64_t *)spec->value = number;
        return NULL;
    }
    if (spec->maximum)
        return error_usage("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                           spec->name, spec->minimum, maximum, text);
    return error_usage("--%s takes a whole number of %" PRIu64 " or more, not '%s'", spec->name,
                       spec->minimum, text);
}

static struct error *parse_time(const struct option_spec *spec, const char *text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (!strcmp(unit, units[i].name) && number > 0 && isfinite(number)) {
            *(double *)spec->value = number * units[i].seconds;
            return NULL;
        }
    return error_usage("--%s takes a time with its unit, such as 500ms, 2s or 10m, not '%s'",
                       spec->name, text);
}

static struct error *parse_ratio(const struct option_spec *spec, const char *text)
{
    char *end;
    double ratio = strtod(text, &end);
    if (end == text || *end || !(ratio >= 0 && ratio <= 1))
        return error_usage("--%s takes a number from 0 to 1, not '%s'", spec->name, text);
    *(double *)spec->value = ratio;
    return NULL;
}

static struct error *set_option(const struct option_spec *spec, const char *text)
{
    switch (spec->type) {
    case OPTION_FLAG:
        *(bool *)spec->value = true;
        return NULL;
    case OPTION_TEXT:
        *(const char **)spec->value = text;
        return *text ? NULL : error_usage("--%s needs a value", spec->name);
    case OPTION_LIST:
        vec_push((words_t *)spec->value, text);
        return *text ? NULL : error_usage("--%s needs a value", spec->name);
    case OPTION_NUMBER:
        return parse_number(spec, text);
    case OPTION_TIME:
        return parse_time(spec, text);
    default:
        return parse_ratio(spec, text);
    }
}

static void print_help(const struct usage *usage, const specs_t *specs)
{
    printf("Usage: %s\n\n%s\n\nOptions:\n", usage->synopsis, usage->description);
    vec_each (spec, specs) {
        if (!spec->help)
            continue;
        AUTO_FREE char *letter = spec->letter ? xformat("-%c,", spec->letter) : xstrdup("");
        AUTO_FREE char *form = xformat("--%s %s", spec->name, spec->placeholder ?: "");
        printf("  %-3s %-20s %s\n", letter, form, spec->help);
    }
    printf("\nExamples:\n%s\n", usage->examples);
}

static struct error *read_options(const specs_t *specs, int argc, char **argv)
{
    AUTO_FREE struct option *longs = xcalloc(specs->count + 1, sizeof *longs);
    bytes_t letters = {0};
    vec_push(&letters, ':');
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = &specs->items[i];
        bool takes_value = spec->type != OPTION_FLAG;
        longs[i] = (struct option){spec->name, takes_value, NULL,
                                   spec->letter ?: FIRST_LONG_OPTION + (int)i};
        if (spec->letter)
            text_append(&letters, "%c%s", spec->letter, takes_value ? ":" : "");
    }
    AUTO_FREE char *shorts = text_finish(&letters);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1;) {
        if (code == ':')
            return error_usage("%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt && optopt < FIRST_LONG_OPTION)
            return error_usage("unknown option -%c", optopt);
        if (code == '?')
            return error_usage("unknown option %s", argv[optind - 1]);
        for (size_t i = 0; i < specs->count; i++)
            if (longs[i].val == code)
                TRY(set_option(&specs->items[i], optarg));
    }
    return NULL;
}

struct error *options_parse(const struct usage *usage, int argc, char **argv, struct arguments *ret)
{
    *ret = (struct arguments){0};
    for (int i = 1; usage->takes_target && i < argc; i++)
        if (!strcmp(argv[i], "--")) {
            ret->target = argv + i + 1;
            argc = i;
        }
    AUTO_VEC specs_t specs = {0};
    for (const struct option_spec *spec = usage->options; spec && spec->name; spec++)
        vec_push(&specs, *spec);
    for (const struct option_spec *spec = usage->more_options; spec && spec->name; spec++)
        vec_push(&specs, *spec);
    vec_push(&specs, {'h', "help", OPTION_FLAG, &ret->helped, NULL, "show this help"});
    TRY(read_options(&specs, argc, argv));
    ret->operands = argv + optind;
    ret->operand_count = argc - optind;
    if (ret->helped)
        print_help(usage, &specs);
    return NULL;
}
