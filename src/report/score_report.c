#include "report/score_report.h"

#include <stdbool.h>

enum { FIGURE_COUNT = 8 };

struct figures {
    struct figure {
        const char *name;
        double value;
        bool is_percent;
    } items[FIGURE_COUNT];
};

static struct figures list_figures(const struct scores *scores)
{
    return (struct figures){{
        {"inputs", (double)scores->inputs},
        {"bugs", (double)scores->bugs},
        {"groups", (double)scores->groups},
        {"purity", 100 * scores->purity, true},
        {"inverse", 100 * scores->inverse_purity, true},
        {"F", 100 * scores->f, true},
        {"bug-F", 100 * scores->bug_f, true},
        {"hidden", (double)scores->hidden},
    }};
}

void score_report_text(FILE *out, const struct scores *scores)
{
    struct figures figures = list_figures(scores);
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const struct figure *figure = &figures.items[i];
        fprintf(out, "%-7s %6.*f\n", figure->name, figure->is_percent ? 1 : 0, figure->value);
    }
}

void score_report_tsv(FILE *out, const struct scores *scores)
{
    struct figures figures = list_figures(scores);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        fprintf(out, "%s%c", figures.items[i].name, i + 1 < FIGURE_COUNT ? '\t' : '\n');
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        fprintf(out, "%.*f%c", figures.items[i].is_percent ? 4 : 0, figures.items[i].value,
                i + 1 < FIGURE_COUNT ? '\t' : '\n');
}

json_t *score_report_json(const struct scores *scores)
{
    struct figures figures = list_figures(scores);
    json_t *object = json_object();
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const struct figure *figure = &figures.items[i];
        json_object_set_new(object, figure->name,
                            figure->is_percent ? json_real(figure->value)
                                               : json_integer((json_int_t)figure->value));
    }
    return object;
}
