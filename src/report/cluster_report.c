#include "report/cluster_report.h"

#include "base/text.h"
#include "report/score_report.h"

struct scores clustering_score(const struct clustering *clustering)
{
    AUTO_FREE char **bugs = xcalloc(clustering->paths->count, sizeof *bugs);
    AUTO_FREE size_t *groups = xcalloc(clustering->paths->count, sizeof *groups);
    size_t count = 0;
    for (size_t i = 0; i < clustering->paths->count; i++)
        if (!clustering_is_outlier(clustering, clustering->groups[i])) {
            bugs[count] = clustering->bugs[i];
            groups[count++] = clustering->groups[i];
        }
    return scores_compute(bugs, groups, count);
}

json_t *clustering_members(const struct clustering *clustering)
{
    json_t *members = json_array();
    for (size_t group = 0; group < clustering->group_count; group++)
        json_array_append_new(members, json_array());
    for (size_t i = 0; i < clustering->paths->count; i++) {
        AUTO_FREE char *path = text_line(clustering->paths->items[i]);
        json_array_append_new(json_array_get(members, clustering->groups[i]), json_string(path));
    }
    return members;
}

void cluster_report_text(FILE *out, const struct clustering *clustering)
{
    size_t traces = clustering->paths->count, groups = clustering->group_count;
    fprintf(out, "%zu trace%s in %zu group%s\n", traces, text_plural(traces), groups,
            text_plural(groups));
    json_auto_t *members = clustering_members(clustering);
    for (size_t group = 0; group < groups; group++) {
        const json_t *paths = json_array_get(members, group);
        size_t size = json_array_size(paths);
        fprintf(out, "\nGroup %zu: %zu trace%s%s\n", group, size, text_plural(size),
                clustering_is_outlier(clustering, group) ? ", an outlier" : "");
        for (size_t i = 0; i < size; i++)
            fprintf(out, "  %s\n", json_string_value(json_array_get(paths, i)));
    }
    if (clustering->bugs) {
        struct scores scores = clustering_score(clustering);
        fprintf(out, "\nScores%s:\n", clustering->outlier_count ? ", without the outliers" : "");
        score_report_text(out, &scores);
    }
}

void cluster_report_tsv(FILE *out, const struct clustering *clustering)
{
    fputs("input\tgroup\toutcome\n", out);
    for (size_t i = 0; i < clustering->paths->count; i++) {
        text_put_tsv(out, clustering->paths->items[i]);
        fprintf(out, "\t%zu\tcrash\n", clustering->groups[i]);
    }
}

json_t *cluster_report_json(const struct clustering *clustering)
{
    json_auto_t *members = clustering_members(clustering);
    json_t *groups = json_array();
    for (size_t group = 0; group < clustering->group_count; group++)
        json_array_append_new(groups, json_pack("{sIsbsO}", "id", (json_int_t)group, "outlier",
                                                clustering_is_outlier(clustering, group), "inputs",
                                                json_array_get(members, group)));
    json_t *report = json_pack("{so}", "groups", groups);
    if (clustering->bugs) {
        struct scores scores = clustering_score(clustering);
        json_object_set_new(report, "scores", score_report_json(&scores));
    }
    return report;
}
