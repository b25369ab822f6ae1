/* Two functions each keep a pointer into an array while it grows. They share the realloc(), which
 * is correct, and the three routines that get there. */
#include "records.h"

struct node {
    long value, children;
};

static struct node *nodes;
static size_t count, capacity;

static APART struct node *add_node(long value)
{
    if (count == capacity) {
        capacity = 2 * capacity + 4;
        nodes = realloc(nodes, capacity * sizeof *nodes);
    }
    nodes[count] = (struct node){value};
    return &nodes[count++];
}

static APART void add_words(const uint8_t *data, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        add_node(data[i]);
    sink += 1;
}

static APART void add_pairs(const uint8_t *data, unsigned size)
{
    for (unsigned i = 0; i + 1 < size; i++)
        add_node(read_u16(data + i));
    sink += 2;
}

static APART void add_blanks(unsigned size)
{
    while (size--)
        add_node(0);
    sink += 3;
}

static APART void read_list(const uint8_t *data, unsigned size)
{
    struct node *list = add_node('l');
    if (*data == 'w')
        add_words(data, size);
    else if (*data == 'p')
        add_pairs(data, size);
    else
        add_blanks(size);
    list->children = size;
}

static APART void read_quote(const uint8_t *data, unsigned size)
{
    const struct node *quote = add_node('q');
    if (*data == 'w')
        add_words(data, size);
    else if (*data == 'p')
        add_pairs(data, size);
    else
        add_blanks(size);
    sink += quote->value;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (letter == 'l')
        read_list(data, size);
    if (letter == 'q')
        read_quote(data, size);
}
