/* Two writes stay in their structure, but leave their arrays and spoil one pointer. */
#include "records.h"

#include <stdlib.h>
#include <string.h>

struct board {
    uint8_t cells[8];
    char name[8];
    long *score;
};

static long points[2];
static struct board *game;

APART static void mark_cell(uint8_t *cells, const uint8_t *data)
{
    if (data[0] < sizeof *game)
        cells[data[0]] = data[1];
}

APART static void set_name(const uint8_t *data, unsigned size)
{
    if (size <= 16)
        memcpy(game->name, data, size);
}

APART static void win(void)
{
    ++*game->score;
}

APART static void show(void)
{
    sink += game->score[1];
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (!game) {
        game = calloc(1, sizeof *game);
        game->score = points;
    }
    if (letter == 'C')
        mark_cell(game->cells, data);
    else if (letter == 'N')
        set_name(data, size);
    else if (letter == 'w')
        win();
    else
        show();
}
