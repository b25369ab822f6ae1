/* A grouping of trace files, as `igor cluster` prints it. */
#pragma once

#include "base/vec.h"
#include "group/scores.h"

#include <jansson.h>
#include <stdio.h>

/* Borrows its arrays, which have an item for each trace. */
struct clustering {
    const strings_t *paths;
    const size_t *groups; /* numbered from 0 without gaps */
    size_t group_count;
    size_t outlier_count; /* this many of the last groups are an outlier each */
    char *const *bugs;    /* NULL if they are not known */
};

static inline bool clustering_is_outlier(const struct clustering *clustering, size_t group)
{
    return group >= clustering->group_count - clustering->outlier_count;
}

/* Leaves the outliers out, as the published script does. The bugs must be known. */
struct scores clustering_score(const struct clustering *clustering);
/* For each group, an array of its paths made inert. The caller releases the outer array. */
json_t *clustering_members(const struct clustering *clustering);

void cluster_report_text(FILE *out, const struct clustering *clustering);
void cluster_report_tsv(FILE *out, const struct clustering *clustering);
/* The caller releases the object. */
json_t *cluster_report_json(const struct clustering *clustering);
