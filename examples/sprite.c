/* Reads a sprite sheet and prints a line for each frame, scene and animation.
 *
 * A sample target for igor, with bugs on purpose. README.md describes the format.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE = 4096, MAX_SIDE = 16, MAX_FRAMES = 256, MAX_DEPTH = 12 };
enum { RUN_LITERAL = 0x80, RUN_LENGTH = 0x7f };

struct reader {
    const uint8_t *at;
    size_t left;
};

/* Little-endian 16-bit entries, kept as they are in the file. */
struct table {
    uint8_t *entries;
    size_t count;
};

struct frame {
    size_t width, height;
    uint8_t pixels[];
};

struct sheet {
    struct table palette;             /* RGB565 colours */
    struct table font;                /* glyph widths, from 'a' up */
    struct frame *frames[MAX_FRAMES]; /* by id; NULL where there is none */
    struct frame *latest;             /* what a clone chunk copies */
};

struct box {
    size_t width, height;
};

static bool parse_node(struct sheet *sheet, struct reader *in, int depth, struct box *box);

static unsigned read_u16(const uint8_t *p)
{
    return p[0] | p[1] << 8;
}

static bool take_byte(struct reader *in, uint8_t *byte)
{
    if (in->left == 0)
        return false;
    *byte = *in->at++;
    in->left--;
    return true;
}

static bool take_bytes(struct reader *in, size_t size, struct reader *part)
{
    if (size > in->left)
        return false;
    *part = (struct reader){in->at, size};
    in->at += size;
    in->left -= size;
    return true;
}

/* Takes a length byte and that many bytes. */
static bool take_block(struct reader *in, struct reader *block)
{
    uint8_t size;
    return take_byte(in, &size) && take_bytes(in, size, block);
}

static bool parse_table(struct table *table, struct reader *in)
{
    if (table->entries || in->left == 0 || in->left % 2 != 0)
        return false;
    table->entries = malloc(in->left);
    if (!table->entries)
        return false;
    memcpy(table->entries, in->at, in->left);
    table->count = in->left / 2;
    return true;
}

static struct frame *add_frame(struct sheet *sheet, uint8_t id, size_t width, size_t height)
{
    if (sheet->frames[id])
        return NULL;
    if (width == 0 || width > MAX_SIDE || height == 0 || height > MAX_SIDE)
        return NULL;
    struct frame *frame = calloc(1, sizeof *frame + width * height);
    if (!frame)
        return NULL;
    frame->width = width;
    frame->height = height;
    sheet->frames[id] = frame;
    sheet->latest = frame;
    return frame;
}

static bool decode_runs(struct frame *frame, struct reader *in)
{
    size_t done = 0;
    uint8_t control;
    while (take_byte(in, &control)) {
        size_t length = control & RUN_LENGTH;
        if (control & RUN_LITERAL) {
            struct reader literal;
            if (!take_bytes(in, length, &literal))
                return false;
            memcpy(frame->pixels + done, literal.at, length);
        } else {
            uint8_t colour;
            if (!take_byte(in, &colour))
                return false;
            memset(frame->pixels + done, colour, length);
        }
        done += length;
    }
    return true;
}

static bool print_frame(const struct sheet *sheet, uint8_t id, const struct frame *frame)
{
    if (sheet->palette.count == 0)
        return false;
    size_t area = frame->width * frame->height;
    size_t light = 0;
    for (size_t i = 0; i < area; i++) {
        size_t index = frame->pixels[i];
        unsigned rgb = read_u16(sheet->palette.entries + 2 * index);
        light += (rgb >> 11) + (rgb >> 5 & 0x3f) + (rgb & 0x1f);
    }
    printf("frame %d: %zux%zu, light %zu\n", id, frame->width, frame->height, light);
    return true;
}

static bool parse_frame(struct sheet *sheet, struct reader *in)
{
    uint8_t id, width, height;
    if (!take_byte(in, &id) || !take_byte(in, &width) || !take_byte(in, &height))
        return false;
    struct frame *frame = add_frame(sheet, id, width, height);
    return frame && decode_runs(frame, in) && print_frame(sheet, id, frame);
}

static bool parse_clone(struct sheet *sheet, struct reader *in)
{
    const struct frame *source = sheet->latest;
    uint8_t id;
    if (!source || !take_byte(in, &id))
        return false;
    struct frame *frame = add_frame(sheet, id, source->width, source->height);
    if (!frame)
        return false;
    memcpy(frame->pixels, source->pixels, frame->width * frame->height);
    return decode_runs(frame, in) && print_frame(sheet, id, frame);
}

static bool parse_drop(struct sheet *sheet, struct reader *in)
{
    uint8_t id;
    while (take_byte(in, &id)) {
        struct frame *frame = sheet->frames[id];
        if (!frame)
            return false;
        sheet->frames[id] = NULL;
        free(frame);
    }
    return true;
}

static bool parse_animation(const struct sheet *sheet, struct reader *in)
{
    uint8_t rate, id;
    if (!take_byte(in, &rate))
        return false;
    unsigned steps = 0;
    while (take_byte(in, &id)) {
        if (!sheet->frames[id])
            return false;
        steps++;
    }
    printf("animation: %u steps, %u ms\n", steps, steps * 1000 / rate);
    return true;
}

static bool parse_image(const struct sheet *sheet, struct reader *in, struct box *box)
{
    uint8_t id;
    if (!take_byte(in, &id))
        return false;
    const struct frame *frame = sheet->frames[id];
    box->width = frame->width;
    box->height = frame->height;
    return true;
}

static bool parse_label(const struct sheet *sheet, struct reader *in, struct box *box)
{
    struct reader text;
    if (sheet->font.count == 0 || !take_block(in, &text))
        return false;
    *box = (struct box){0, 8};
    uint8_t letter;
    while (take_byte(&text, &letter)) {
        if (letter < 'a' || letter > 'z')
            return false;
        size_t glyph = letter - 'a';
        box->width += read_u16(sheet->font.entries + 2 * glyph);
    }
    return true;
}

static bool parse_row(struct sheet *sheet, struct reader *in, int depth, struct box *box)
{
    uint8_t count;
    if (!take_byte(in, &count))
        return false;
    *box = (struct box){0, 0};
    while (count-- > 0) {
        struct box child;
        if (!parse_node(sheet, in, depth + 1, &child))
            return false;
        box->width += child.width;
        if (child.height > box->height)
            box->height = child.height;
    }
    return true;
}

static bool parse_border(struct sheet *sheet, struct reader *in, int depth, struct box *box)
{
    uint8_t margin;
    if (!take_byte(in, &margin) || !parse_node(sheet, in, depth + 1, box))
        return false;
    box->width += 2UL * margin;
    box->height += 2UL * margin;
    return true;
}

static bool parse_turn(struct sheet *sheet, struct reader *in, int depth, struct box *box)
{
    struct box child;
    if (!parse_node(sheet, in, depth + 1, &child))
        return false;
    *box = (struct box){child.height, child.width};
    return true;
}

static bool parse_node(struct sheet *sheet, struct reader *in, int depth, struct box *box)
{
    uint8_t kind;
    if (depth > MAX_DEPTH || !take_byte(in, &kind))
        return false;
    switch (kind) {
    case 'i':
        return parse_image(sheet, in, box);
    case 'l':
        return parse_label(sheet, in, box);
    case 'r':
        return parse_row(sheet, in, depth, box);
    case 'b':
        return parse_border(sheet, in, depth, box);
    case 't':
        return parse_turn(sheet, in, depth, box);
    default:
        return false;
    }
}

static bool parse_scene(struct sheet *sheet, struct reader *in)
{
    struct box box;
    if (!parse_node(sheet, in, 0, &box))
        return false;
    printf("scene: %zux%zu\n", box.width, box.height);
    return true;
}

static bool parse_chunk(struct sheet *sheet, uint8_t tag, struct reader *body)
{
    switch (tag) {
    case 'P':
        return parse_table(&sheet->palette, body);
    case 'G':
        return parse_table(&sheet->font, body);
    case 'F':
        return parse_frame(sheet, body);
    case 'C':
        return parse_clone(sheet, body);
    case 'D':
        return parse_drop(sheet, body);
    case 'A':
        return parse_animation(sheet, body);
    case 'S':
        return parse_scene(sheet, body);
    default:
        return true; /* left for later versions of the format */
    }
}

static bool parse_sheet(struct sheet *sheet, struct reader *in)
{
    struct reader header, body;
    if (!take_bytes(in, 6, &header) || memcmp(header.at, "SPRT", 4) != 0)
        return false;
    if (read_u16(header.at + 4) != 1)
        return false;
    uint8_t tag;
    while (take_byte(in, &tag)) {
        if (!take_block(in, &body) || !parse_chunk(sheet, tag, &body))
            return false;
    }
    return true;
}

static void free_sheet(struct sheet *sheet)
{
    free(sheet->palette.entries);
    free(sheet->font.entries);
    for (size_t id = 0; id < MAX_FRAMES; id++)
        free(sheet->frames[id]);
}

int main(int argc, char **argv)
{
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
    if (!file) {
        perror(argv[1]);
        return 2;
    }
    static uint8_t data[MAX_FILE + 1];
    struct reader in = {data, fread(data, 1, sizeof data, file)};
    fclose(file);

    struct sheet sheet = {0};
    bool valid = in.left <= MAX_FILE && parse_sheet(&sheet, &in);
    free_sheet(&sheet);
    if (!valid)
        fputs("sprite: not a valid sprite sheet\n", stderr);
    return valid ? 0 : 1;
}
