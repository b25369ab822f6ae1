/* Its own bug has the function and the line of the other harness's. */
#include <stdint.h>
#include <stdlib.h>

int library_read(const uint8_t *data, size_t size);

static volatile int gif_sink;

__attribute__((noinline)) static void parse(const uint8_t *data)
{
    char *gif_row = calloc(4, 1);
    gif_sink = gif_row[data[1]];
    free(gif_row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= 2 && data[0] == 'p')
        parse(data);
    if (size >= 2 && data[0] == 'a' && data[1] > 3)
        abort();
    return library_read(data, size);
}
