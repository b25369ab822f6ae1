/* Bugs that stacks get wrong. An input is three bytes: the bug, a variant of it, and a number. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;
static uint8_t variant, number;

/* Three callers of one byte reader each fail to check what is left. */

struct reader {
    const uint8_t *at, *end;
};

static APART unsigned read_u8(struct reader *in)
{
    return *in->at++;
}

static APART unsigned read_u16(struct reader *in)
{
    unsigned low = read_u8(in);
    return low | read_u8(in) << 8;
}

static APART void read_header(struct reader *in)
{
    if (in->at == in->end)
        return;
    if (number == 0xff)
        puts("extended");
    if (number == 0xfe)
        puts("packed");
    sink = read_u16(in);
    sink = read_u16(in);
    sink = read_u8(in);
}

static APART void read_list(struct reader *in)
{
    for (unsigned i = 0; i < 8U + number; i++)
        sink = i % 2 && number == 0xff ? 0 : read_u16(in);
    if (number == 0xfe)
        puts("packed");
}

static APART void read_name(struct reader *in)
{
    for (unsigned letter; (letter = read_u8(in));)
        if (letter == '/' || letter == '\\')
            puts("folder");
        else if (letter < ' ')
            puts("control");
}

static APART void with_reader(void (*read)(struct reader *))
{
    size_t size = 1 + variant % 4;
    uint8_t *bytes = memset(malloc(size), 'x', size);
    read(&(struct reader){bytes, bytes + size});
    free(bytes);
}

/* Two callers of one copy, and two of one assertion. */

static APART void copy_into(char *to, size_t size)
{
    static char from[1024];
    memcpy(to, from, size);
    sink = (uint8_t)to[0];
}

static APART void copy_title(void)
{
    char *title = malloc(16);
    copy_into(title, 17 + number);
    free(title);
}

static APART void copy_author(void)
{
    char *author = malloc(24);
    copy_into(author, 25 + number);
    free(author);
}

static APART unsigned item_at(unsigned index)
{
    assert(index < 4);
    return index;
}

static APART void pick_colour(void)
{
    sink = item_at(4 + number);
}

static APART void pick_font(void)
{
    sink = item_at(5 + 2 * number) + 1;
}

/* Two setters leave one field out of range. The crash comes later, under one stack. */

struct canvas {
    int pen;
    unsigned *colours;
};

static APART void set_pen(struct canvas *canvas)
{
    canvas->pen = 4 + number % 4;
}

static APART void set_default_pen(struct canvas *canvas)
{
    canvas->pen = 4 + variant % 4;
}

static APART void draw(const struct canvas *canvas)
{
    sink = canvas->colours[canvas->pen];
}

static APART void paint(void (*set)(struct canvas *))
{
    struct canvas canvas = {0, calloc(4, sizeof(unsigned))};
    set(&canvas);
    draw(&canvas);
    free(canvas.colours);
}

/* One unchecked result, reached under hundreds of stacks. */

static APART const unsigned *find_node(void)
{
    static const unsigned node = 1;
    return number == 0xff ? &node : NULL;
}

static APART void descend(unsigned path, int depth);

static APART void turn_aside(unsigned path, int depth)
{
    descend(path, depth);
    sink = path;
}

static APART void descend(unsigned path, int depth)
{
    if (!depth)
        sink = *find_node();
    else if (path & 1)
        descend(path >> 1, depth - 1);
    else
        turn_aside(path >> 1, depth - 1);
    sink = depth;
}

/* One unchecked index, which is read on one line and written on another, near or far. */

struct entry {
    unsigned key, value;
};

static APART void use_entry(void)
{
    struct entry *table = calloc(4, sizeof *table);
    struct entry *entry = table + ((size_t)(number + 4) << (variant & 2 ? 28 : 0));
    if (variant & 1)
        sink = entry->key;
    else
        ((volatile struct entry *)entry)->value = 1;
    free(table);
}

/* Two places free an object that is still in use. Its users are the same for both. */

struct cache {
    unsigned *item;
};

static APART void evict(struct cache *cache)
{
    free(cache->item);
    sink = 1;
}

static APART void reset(struct cache *cache)
{
    sink = 2;
    free(cache->item);
    sink = 3;
}

static APART void use_cache(void (*drop)(struct cache *))
{
    struct cache cache = {calloc(4, sizeof(unsigned))};
    drop(&cache);
    if (variant & 1)
        sink = cache.item[number % 4];
    else
        ((volatile unsigned *)cache.item)[1] = number;
}

/* A routine without its own check, with many callers. */

static APART unsigned per_item(unsigned count)
{
    return 1000 / count;
}

#define SHARE(n) \
    case n: \
        sink = per_item(number / 255 * ((n) + 1)) + (n); \
        break

static APART void share(void)
{
    switch (variant % 12) {
        SHARE(0);
        SHARE(1);
        SHARE(2);
        SHARE(3);
        SHARE(4);
        SHARE(5);
        SHARE(6);
        SHARE(7);
        SHARE(8);
        SHARE(9);
        SHARE(10);
        SHARE(11);
    }
}

/* Two cycles without a limit on depth. The stack ends in any function of each. */

static APART unsigned parse_term(unsigned depth);

static APART unsigned parse_group(unsigned depth)
{
    volatile char padding[1 + 64] = {0};
    return depth == ~0U ? 0 : parse_term(depth + 1) * 3 + padding[variant % 64];
}

static APART unsigned parse_term(unsigned depth)
{
    sink = parse_group(depth + 1);
    return sink;
}

static APART unsigned print_tree(unsigned depth)
{
    sink = depth == ~0U ? 0 : print_tree(depth + 1);
    return sink;
}

static APART void overflow(unsigned (*recurse)(unsigned), unsigned start)
{
    start ? overflow(recurse, start - 1) : (void)recurse(0);
    sink = start;
}

/* One unchecked offset, which a helper then reads a byte at a time. */

static APART unsigned word_at(const volatile uint8_t *bytes)
{
    unsigned word = bytes[0];
    word |= bytes[1] << 8;
    word |= bytes[2] << 16;
    return word | (unsigned)bytes[3] << 24;
}

static APART void read_trailer(void)
{
    uint8_t *bytes = calloc(16, 1);
    sink = word_at(bytes + 13 + variant % 4);
    free(bytes);
}

/* One unchecked result, which is then passed by reference to several readers. */

static APART const uint8_t *find_section(void)
{
    return number == 0xff ? &variant : NULL;
}

static APART void skip_blanks(const uint8_t **at)
{
    while (**at == ' ' || **at == '\t' || **at == number)
        ++*at;
}

static APART void skip_digits(const uint8_t **at)
{
    while (**at > '0' && **at < '9' && **at != number)
        ++*at;
}

static APART void read_section(void)
{
    const uint8_t *at = find_section();
    (variant & 1 ? skip_blanks : skip_digits)(&at);
    sink = *at;
}

/* One buffer that is too small, and is filled on two lines. */

static APART void fill_row(void)
{
    volatile uint8_t *row = malloc(4 + number);
    if (variant & 1)
        for (unsigned i = 0; i < 9U + number; i++)
            row[i] = 1;
    else
        for (unsigned i = 0; i < 8U + number; i += 2)
            row[i] = variant;
    free((void *)row);
}

/* Two tests in one function, which both give up through the project's own routine. */

static APART __attribute__((noreturn)) void give_up(void)
{
    if (variant & 1)
        puts("giving up");
    if (variant & 2)
        fflush(stdout);
    if (number == 0xff)
        exit(1);
    abort();
}

static volatile unsigned width, height;

static APART void check_size(void)
{
    if (number == 0xfe)
        puts("packed");
    if (width > 100)
        give_up();
    if (height > 100)
        give_up();
}

static APART void set_width(void)
{
    width = 101 + number;
    check_size();
}

static APART void set_height(void)
{
    height = 101 + number;
    check_size();
}

/* A function reads a record's fields itself, with no test between them. */

static APART void read_preamble(void)
{
    const volatile uint8_t *record = calloc(1 + variant % 3, 1);
    if (number == 0xfe)
        puts("packed");
    sink = record[1] + record[2];
    sink = record[3];
    free((void *)record);
}

static void run(int bug)
{
    void (*const readers[])(struct reader *) = {read_header, read_list, read_name};
    void (*const plain[])(void) = {copy_title, copy_author, pick_colour,
                                   pick_font,  use_entry,   share};
    void (*const later[])(void) = {read_trailer, read_section, fill_row,
                                   set_width,    set_height,   read_preamble};
    if (bug < 3)
        with_reader(readers[bug]);
    else if (bug < 9)
        plain[bug - 3]();
    else if (bug < 11)
        paint(bug == 9 ? set_pen : set_default_pen);
    else if (bug < 13)
        use_cache(bug == 11 ? evict : reset);
    else if (bug < 15)
        overflow(bug == 13 ? parse_term : print_tree, variant % 8);
    else if (bug == 15)
        descend(variant, 8);
    else if (bug < 22)
        later[bug - 16]();
}

int main(void)
{
    int bug = getchar();
    variant = getchar();
    number = getchar();
    if (bug != EOF)
        run(bug);
    return 0;
}
