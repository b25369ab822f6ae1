#include "published/spectral.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

enum {
    START_COUNT = 8,  /* searches for a rotation, each from another point */
    STEP_LIMIT = 100, /* for one search; most settle within ten */
};

static const double LEAST_GAIN = 1e-9; /* a smaller change of fit is rounding */

/* Each input's summed similarity to all other inputs. The caller frees the result. */
static double *sum_degrees(const struct points *points)
{
    double *degrees = xcalloc(points->count, sizeof *degrees);
    for (size_t i = 0; i < points->count; i++)
        for (size_t j = 0; j < points->count; j++)
            degrees[i] += (double)(points->weights[j] - (i == j)) * points_row(points, i)[j];
    return degrees;
}

/* The normalised Laplacian of the inputs, restricted to vectors that are equal on equal inputs.
 * Only the lower triangle is filled, by columns. The caller frees the result. */
static double *make_laplacian(const struct points *points, const double *degrees)
{
    size_t count = points->count;
    AUTO_FREE double *scales = xcalloc(count, sizeof *scales);
    for (size_t i = 0; i < count; i++)
        scales[i] = degrees[i] > 0 ? sqrt((double)points->weights[i] / degrees[i]) : 0;
    double *laplacian = xcalloc(count * count, sizeof *laplacian);
    for (size_t i = 0; i < count; i++) {
        double *column = laplacian + i * count;
        /* An input like no other is a component, and so needs an eigenvalue of 0. */
        column[i] = degrees[i] > 0 ? 1 - (double)(points->weights[i] - 1) / degrees[i] : 0;
        for (size_t j = i + 1; j < count; j++)
            column[j] = -scales[i] * scales[j] * points_row(points, i)[j];
    }
    return laplacian;
}

/* Finds the eigenvectors with the `wanted` smallest eigenvalues. Destroys the matrix. */
static struct error *find_eigenvectors(double *matrix, int order, int wanted, double *vectors)
{
    AUTO_FREE double *values = xcalloc(order, sizeof *values);
    AUTO_FREE lapack_int *support = xcalloc(order, 2 * sizeof *support);
    lapack_int found = 0;
    lapack_int status = LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', order, matrix, order, 0, 0,
                                       1, wanted, 0, &found, values, vectors, order, support);
    if (status || found != wanted)
        return error_create("cannot find the kernel's eigenvectors (LAPACK status %d)", status);
    return NULL;
}

/* Turns an eigenvector into a coordinate of each point, of unit length over all inputs. */
static void scale_axis(const struct points *points, const double *degrees, double *axis)
{
    double squares = 0;
    for (size_t i = 0; i < points->count; i++) {
        double weight = (double)points->weights[i];
        axis[i] /= sqrt(weight * (degrees[i] > 0 ? degrees[i] : 1));
        squares += weight * axis[i] * axis[i];
    }
    cblas_dscal((int)points->count, 1 / sqrt(squares), axis, 1);
}

struct error *spectral_embed(const struct points *points, size_t dimensions, struct embedding *ret)
{
    size_t count = points->count;
    *ret = (struct embedding){points, dimensions, xcalloc(dimensions * count, sizeof(double))};
    AUTO_FREE double *degrees = sum_degrees(points);
    AUTO_FREE double *laplacian = make_laplacian(points, degrees);
    TRY(find_eigenvectors(laplacian, (int)count, (int)dimensions, ret->axes));
    for (size_t axis = 0; axis < dimensions; axis++)
        scale_axis(points, degrees, ret->axes + axis * count);
    return NULL;
}

void spectral_free(struct embedding *embedding)
{
    free(embedding->axes);
    *embedding = (struct embedding){0};
}

/* The search for k perpendicular directions that lie closest to the points. It alternates between
 * giving each point its nearest direction, and rotating the directions towards their points. */
struct search {
    const struct points *points;
    size_t k;
    double *positions;  /* k coordinates a point, on the unit sphere */
    double *directions; /* k coordinates a cluster */
    double *cosines;    /* k a point: one for each direction */
    size_t *labels;
};

static void search_free(struct search *search)
{
    free(search->positions);
    free(search->directions);
    free(search->cosines);
    free(search->labels);
}

static struct search search_prepare(const struct embedding *embedding, size_t k)
{
    size_t count = embedding->points->count;
    struct search search = {.points = embedding->points,
                            .k = k,
                            .positions = xcalloc(count * k, sizeof(double)),
                            .directions = xcalloc(k * k, sizeof(double)),
                            .cosines = xcalloc(count * k, sizeof(double)),
                            .labels = xcalloc(count, sizeof(size_t))};
    for (size_t i = 0; i < count; i++) {
        /* With more components than k, some points lie at the origin. They stay there. */
        double length = cblas_dnrm2((int)k, embedding->axes + i, (int)count) ?: 1;
        for (size_t axis = 0; axis < k; axis++)
            search.positions[i * k + axis] = embedding->axes[axis * count + i] / length;
    }
    return search;
}

/* The first direction is that of `point`; each next one that of the point least like the others. */
static void start_directions(struct search *search, size_t point)
{
    size_t k = search->k, count = search->points->count;
    AUTO_FREE double *overlaps = xcalloc(count, sizeof *overlaps);
    for (size_t cluster = 0; cluster < k; cluster++) {
        double *direction = search->directions + cluster * k;
        memcpy(direction, search->positions + point * k, k * sizeof *direction);
        point = 0;
        for (size_t i = 0; i < count; i++) {
            overlaps[i] += fabs(cblas_ddot((int)k, search->positions + i * k, 1, direction, 1));
            if (overlaps[i] < overlaps[point])
                point = i;
        }
    }
}

static void label_by_direction(struct search *search)
{
    int k = (int)search->k;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)search->points->count, k, k, 1,
                search->positions, k, search->directions, k, 0, search->cosines, k);
    for (size_t i = 0; i < search->points->count; i++) {
        const double *cosines = search->cosines + i * k;
        size_t nearest = 0;
        for (size_t cluster = 1; cluster < search->k; cluster++)
            if (cosines[cluster] > cosines[nearest])
                nearest = cluster;
        search->labels[i] = nearest;
    }
}

/* Solves the orthogonal Procrustes problem. *fit is the summed cosine of inputs and directions. */
static struct error *rotate_directions(struct search *search, double *fit)
{
    int k = (int)search->k;
    size_t area = search->k * search->k;
    AUTO_FREE double *sums = xcalloc(area, sizeof *sums), *left = xcalloc(area, sizeof *left);
    AUTO_FREE double *right = xcalloc(area, sizeof *right), *values = xcalloc(k, sizeof *values);
    for (size_t i = 0; i < search->points->count; i++)
        cblas_daxpy(k, (double)search->points->weights[i], search->positions + i * k, 1,
                    sums + search->labels[i] * k, 1);
    lapack_int status =
        LAPACKE_dgesdd(LAPACK_ROW_MAJOR, 'A', k, k, sums, k, values, left, k, right, k);
    if (status)
        return error_create("cannot rotate the kernel's eigenvectors (LAPACK status %d)", status);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, k, k, k, 1, left, k, right, k, 0,
                search->directions, k);
    *fit = cblas_dasum(k, values, 1);
    return NULL;
}

static struct error *search_from(struct search *search, size_t point, double *fit)
{
    start_directions(search, point);
    double previous = 0;
    for (int step = 0; step < STEP_LIMIT; step++) {
        label_by_direction(search);
        TRY(rotate_directions(search, fit));
        if (*fit < previous + LEAST_GAIN)
            break;
        previous = *fit;
    }
    return NULL;
}

struct error *spectral_assign(const struct embedding *embedding, size_t k, struct random *random,
                              size_t *labels)
{
    size_t count = embedding->points->count;
    AUTO(search_free) struct search search = search_prepare(embedding, k);
    double best = -INFINITY;
    for (int start = 0; start < START_COUNT; start++) {
        double fit = 0;
        TRY(search_from(&search, random_below(random, count), &fit));
        if (fit > best + LEAST_GAIN) {
            best = fit;
            memcpy(labels, search.labels, count * sizeof *labels);
        }
    }
    return NULL;
}
