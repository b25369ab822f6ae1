/* Two commands free a layer through one destructor, and each leaves `active` stale for six users. A
 * zero divisor is a third bug. */
#include "records.h"

enum { LAYERS = 4 };

struct layer {
    int x, y, opacity;
    char name[16];
    uint8_t *pixels;
};

static struct layer *layers[LAYERS], *active;

static void create(unsigned index)
{
    if (!layers[index]) {
        layers[index] = calloc(1, sizeof **layers);
        layers[index]->pixels = calloc(1, 64);
    }
    active = layers[index];
}

static APART void destroy(struct layer *layer)
{
    free(layer->pixels);
    free(layer);
}

static void remove_layer(unsigned index)
{
    if (!layers[index])
        return;
    destroy(layers[index]);
    layers[index] = NULL;
}

static void flatten(void)
{
    for (unsigned i = 1; i < LAYERS; i++)
        if (layers[i]) {
            sink += layers[i]->opacity;
            destroy(layers[i]);
            layers[i] = NULL;
        }
}

static void zoom(int factor)
{
    sink += 600 / factor;
}

static void move(int distance)
{
    active->x += distance;
}

static void fade(int opacity)
{
    active->opacity = opacity;
}

static void set_name(const uint8_t *text, unsigned size)
{
    memcpy(active->name, text, size & 15);
}

static void show_name(void)
{
    sink += (long)strlen(active->name);
}

static void paint(int at)
{
    active->pixels[at & 63] = 1;
}

static void copy(void)
{
    static volatile struct layer clipboard;
    clipboard = *active;
    sink += clipboard.y;
}

void take_record(int letter, const uint8_t *data, unsigned size)
{
    if (letter == 'N')
        create(*data % LAYERS);
    if (letter == 'D')
        remove_layer(*data % LAYERS);
    for (unsigned i = 0; letter == 'X' && i < LAYERS; i++)
        remove_layer(i);
    if (letter == 'F')
        flatten();
    if (letter == 'Z')
        zoom(*data);
    switch (active ? letter : 0) {
    case 'm':
        return move(*data);
    case 'f':
        return fade(*data);
    case 'r':
        return set_name(data, size);
    case 's':
        return show_name();
    case 'p':
        return paint(*data);
    case 'c':
        return copy();
    default:
        return;
    }
}
