#include "target/output.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

enum { KEPT_OUTPUT = 128 << 10, READ_SIZE = 64 << 10, PIPE_SIZE = 256 << 10 };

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

void output_read(int *fd, bytes_t *output)
{
    /* Bounded, so that a flood cannot keep the caller from its deadline. */
    for (size_t total = 0; *fd >= 0 && total <= PIPE_SIZE;) {
        if (output->count > 2UL * KEPT_OUTPUT) {
            memmove(output->items, output->items + output->count - KEPT_OUTPUT, KEPT_OUTPUT);
            output->count = KEPT_OUTPUT;
        }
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
