#include "report/kernel_report.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/map.h"
#include "base/text.h"
#include "published/points.h"

#include <sys/stat.h>

static bool names_differ(const strings_t *paths)
{
    AUTO(map_free) struct map names = {0};
    vec_each (path, paths)
        map_add(&names, hash_text(0, path_name(*path)));
    return names.count == paths->count;
}

struct error *kernel_report_check(const char *path)
{
    struct stat status;
    /* Nothing is lost in a pipe, a terminal or an empty file. */
    bool is_empty = !stat(path, &status) && !status.st_size && !S_ISBLK(status.st_mode);
    return is_empty ? NULL : file_check_replaceable(path);
}

struct error *kernel_report_write(const char *path, const struct trace_set *traces,
                                  unsigned workers)
{
    const strings_t *paths = &traces->paths;
    AUTO_FREE size_t *point_of = xcalloc(paths->count, sizeof *point_of);
    AUTO(points_free) struct points points = {0};
    TRY(points_from_features(traces->features, paths->count, workers, point_of, &points));
    AUTO_FCLOSE FILE *out = fopen(path, "we");
    if (!out)
        return error_os("cannot write %s", path);
    bool short_names = names_differ(paths);
    for (size_t i = 0; i < paths->count; i++) {
        TRY(interrupt_check());
        text_put_tsv(out, short_names ? path_name(paths->items[i]) : paths->items[i]);
        for (size_t j = 0; j < paths->count; j++)
            fprintf(out, "\t%.9f", points_row(&points, point_of[i])[point_of[j]]);
        fputc('\n', out);
    }
    file_mark_own(out);
    return fflush(out) || ferror(out) ? error_os("cannot write %s", path) : NULL;
}
