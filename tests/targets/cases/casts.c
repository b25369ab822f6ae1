/* Two commands each take any node for a table, which three others use. As C the nodes have a tag,
 * and as C++ a table of virtual functions. */
#ifdef __cplusplus
extern "C" {
#endif
#include "records.h"
#ifdef __cplusplus
}
struct node {
    virtual ~node() = default;
};
#define DERIVED(name, members) \
    struct name : node { \
        members \
    }
#define METHOD \
    virtual long height() \
    { \
        return depth; \
    }
#define NEW(type) new struct type()
#else
struct node {
    long tag;
};
#define DERIVED(name, members) \
    struct name { \
        struct node base; \
        members \
    }
#define METHOD
#define NEW(type) calloc(1, sizeof(struct type))
#endif

DERIVED(word, char text[16];);
DERIVED(table, int *rows; long *width; long depth; METHOD);

struct node *newest, *oldest;
struct table *bound;

APART static void add_word(int letter)
{
    struct word *word = NEW(word);
    memset(word->text, letter, sizeof word->text);
    newest = (struct node *)word;
    oldest = oldest ?: newest;
}

APART static void bind_newest(void)
{
    bound = (struct table *)newest;
}

APART static struct table *find_oldest(void)
{
    return (struct table *)oldest;
}

APART static void widen(struct table *table)
{
    *table->width += 2;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (letter == 'W')
        add_word(data[0]);
    else if (letter == 'T')
        newest = (struct node *)NEW(table);
    else if (letter == 'N')
        bind_newest();
    else if (letter == 'O')
        bound = find_oldest();
    else if (letter == 'r')
        sink += bound->rows[1];
    else if (letter == 'w')
        widen(bound);
    else if (letter == 'd')
        sink += bound->depth;
#ifdef __cplusplus
    else if (letter == 'h')
        sink += bound->height();
    else if (letter == 'H')
        sink -= 2 * bound->height();
#endif
}
