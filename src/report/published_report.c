#include "report/published_report.h"

#include "base/file.h"
#include "base/text.h"

#include <time.h>

static json_t *list_clusters(const struct clustering *clustering, const json_t *members)
{
    json_t *clusters = json_object();
    for (size_t group = 0; group < clustering->group_count - clustering->outlier_count; group++) {
        AUTO_FREE char *id = xformat("%zu", group);
        json_object_set(clusters, id, json_array_get(members, group));
    }
    return clusters;
}

/* The array under `name`, added if it was absent. The object keeps it. */
static json_t *array_under(json_t *object, const char *name)
{
    AUTO_FREE char *key = text_line(name);
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

/* Their paths, by bug if the bugs are known. */
static json_t *list_outliers(const struct clustering *clustering, const json_t *members)
{
    json_t *outliers = clustering->bugs ? json_object() : json_array();
    for (size_t i = 0; i < clustering->paths->count; i++)
        if (clustering_is_outlier(clustering, clustering->groups[i]))
            json_array_extend(clustering->bugs ? array_under(outliers, clustering->bugs[i])
                                               : outliers,
                              json_array_get(members, clustering->groups[i]));
    return outliers;
}

static json_t *list_scores(const struct clustering *clustering)
{
    struct scores scores = clustering_score(clustering);
    return json_pack("{sfsfsfsfsf}", "Precision", scores.pair_precision, "Recall",
                     scores.pair_recall, "F-measure", scores.pair_f, "Purity", scores.purity,
                     "Inverse Purity", scores.inverse_purity);
}

static struct error *print_json(FILE *out, void *report)
{
    json_dumpf(report, out, JSON_INDENT(4) | JSON_SORT_KEYS);
    fputc('\n', out);
    return NULL;
}

struct error *published_report_write(const char *folder, const struct clustering *clustering)
{
    json_auto_t *members = clustering_members(clustering);
    json_auto_t *report = json_pack("{so so}", "Result", list_clusters(clustering, members),
                                    "Outlier", list_outliers(clustering, members));
    if (clustering->bugs)
        json_object_set_new(report, "Score", list_scores(clustering));
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    AUTO_FREE char *name = xformat("report_%ld", now.tv_sec * 1000 + now.tv_nsec / 1000000);
    AUTO_FREE char *path = path_join(folder, name);
    TRY(file_check_replaceable(path));
    return file_print(path, print_json, report);
}
