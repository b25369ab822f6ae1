/* An allocator aborts on a size over its cap. Two readers each give it an unchecked count. */
#include "records.h"

#include <stdio.h>

static void *volatile held;

static APART void die(void)
{
    fputs("out of memory\n", stderr);
    abort();
}

static APART void *allocate_or_die(size_t size)
{
    void *block = size < 1 << 26 ? malloc(size + 1) : NULL;
    if (!block)
        die();
    return block;
}

static APART void read_canvas(const uint8_t *data)
{
    size_t area = (size_t)read_u16(data) * read_u16(data + 2);
    free(held = allocate_or_die(area * 4));
    sink++;
}

static APART void read_index(const uint8_t *data)
{
    size_t count = read_u32(data);
    free(held = allocate_or_die(count * 24));
    sink++;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    switch (letter) {
    case 'c':
        return read_canvas(data);
    case 'i':
        return read_index(data);
    case 'C':
        sink += *data;
        read_canvas(data + 1);
        break;
    case 'I':
        sink += *data;
        read_index(data + 1);
        break;
    default:
        return;
    }
    sink--;
}
