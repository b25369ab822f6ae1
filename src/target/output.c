#include "target/output.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    KEPT_OUTPUT = 128 << 10,
    KEPT_REPORT = 8 << 10,
    KEPT_BEFORE_SIGN = 256,
    READ_SIZE = 64 << 10,
    PIPE_SIZE = 256 << 10,
};

/* Words in the first line of a report, which may be longer than the end that is kept. */
static const char *const SIGNS[] = {"panicked at ", "panic: ",     "fatal error: ",       "ERROR: ",
                                    "--- FAIL: ",   "Traceback (", "Exception in thread "};
static const char CUT[] = "\n[...]\n";

_Static_assert(COUNT_OF(SIGNS) * (KEPT_REPORT + sizeof CUT) < KEPT_OUTPUT, "a cut frees room");

struct error *output_open(int *ours, int *theirs)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_os("cannot create a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    *ours = ends[0];
    *theirs = ends[1];
    return NULL;
}

/* For each sign, where the last line with it starts, if that is before `end`. In order. */
static void find_reports(const bytes_t *output, size_t end, u64s_t *ret)
{
    const uint8_t *start = output->items;
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
        const uint8_t *last = NULL, *limit = start + end + KEPT_BEFORE_SIGN;
        for (const uint8_t *at = start; (at = memmem(at, limit - at, SIGNS[i], strlen(SIGNS[i])));)
            last = at++;
        if (!last)
            continue;
        const uint8_t *earliest = last - MIN(last - start, KEPT_BEFORE_SIGN);
        const uint8_t *newline = memrchr(earliest, '\n', last - earliest);
        size_t line = (newline ? newline + 1 : earliest) - start;
        if (line < end)
            vec_push(ret, line);
    }
    set_normalize(ret);
}

static void cut_flood(bytes_t *output)
{
    size_t end = output->count - KEPT_OUTPUT, copied = 0;
    AUTO_VEC u64s_t starts = {0};
    AUTO_VEC bytes_t kept = {0};
    find_reports(output, end, &starts);
    vec_push(&starts, end);
    vec_each (start, &starts) {
        size_t from = MAX(*start, copied);
        if (from > copied && kept.count)
            vec_append(&kept, CUT, strlen(CUT));
        copied = *start == end ? output->count : *start + KEPT_REPORT;
        vec_append(&kept, output->items + from, copied - from);
    }
    vec_assign(output, kept.items, kept.count);
}

void output_read(int *fd, bytes_t *output)
{
    /* Bounded, so that a flood cannot keep the caller from its deadline. */
    for (size_t total = 0; *fd >= 0 && total <= PIPE_SIZE;) {
        if (output->count > 2UL * KEPT_OUTPUT)
            cut_flood(output);
        vec_reserve(output, output->count + READ_SIZE);
        ssize_t size = read(*fd, output->items + output->count, READ_SIZE);
        if (!size)
            file_close(fd);
        if (size <= 0)
            return;
        output->count += size;
        total += size;
    }
}
