#include "inputs/trace_file.h"

#include "base/interrupt.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    CHUNK_SIZE = 64 << 10, /* bytes read at once, and so the longest line */
    EXCERPT_LIMIT = 40,    /* bytes of a bad line to show */
    RECENT_COUNT = 1 << 14,
};

/* One more than the value of each hexadecimal digit, and 0 for any other byte. */
static const uint8_t DIGITS[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

struct trace_buffers {
    char chunk[CHUNK_SIZE];
    uint32_t blocks[CHUNK_SIZE / 2]; /* an address takes a digit and a newline at least */
    uint32_t recent[RECENT_COUNT];   /* the last block with these low bits in its address, or 0 */
};

struct position {
    const char *name;
    size_t line;
    uint32_t block;
};

static struct error *bad_line(const struct position *position, const char *line, const char *end)
{
    size_t length = (const char *)(memchr(line, '\n', end - line) ?: end) - line;
    AUTO_FREE char *excerpt = text_inert(line, MIN(length, EXCERPT_LIMIT), TEXT_ONE_LINE);
    return error_create("%s:%zu: expected one hexadecimal block address, not '%s%s'",
                        position->name, position->line, excerpt,
                        length > EXCERPT_LIMIT ? "..." : "");
}

static const char *skip_spaces(const char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

/* Returns where the address ends: at `at` if there is none, and before a digit that overflows. */
static const char *scan_address(const char *at, uint64_t *ret)
{
    if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X') && DIGITS[(uint8_t)at[2]])
        at += 2;
    uint64_t address = 0;
    for (uint64_t digit; (digit = DIGITS[(uint8_t)*at]) && !(address >> 60); at++)
        address = address * 16 + (digit - 1);
    *ret = address;
    return at;
}

/* Nearly every line repeats an address, so a cache without probing stands before the map. */
static uint32_t number_block(struct trace_reader *reader, uint64_t address)
{
    uint32_t *block = &reader->buffers->recent[address % RECENT_COUNT];
    if (!*block || trace_reader_address(reader, *block) != address)
        *block = map_number(&reader->numbers, address) + 1;
    return *block;
}

/* The text ends with a newline, which stops every scan. */
static struct error *parse_lines(struct trace_reader *reader, struct position *position,
                                 const char *at, const char *end)
{
    if (position->line == 1 && at < end && text_starts(at, BYTE_ORDER_MARK))
        at += strlen(BYTE_ORDER_MARK);
    uint32_t *blocks = reader->buffers->blocks;
    size_t count = 0;
    for (; at < end; at++, position->line++) {
        const char *start = skip_spaces(at);
        uint64_t address;
        at = skip_spaces(scan_address(start, &address));
        if (*at != '\n')
            return bad_line(position, start, end);
        if (at != start)
            blocks[count++] = number_block(reader, address);
    }
    graph_builder_add(&reader->builder, position->block, blocks, count);
    if (count)
        position->block = blocks[count - 1];
    return NULL;
}

static struct error *parse_chunks(struct trace_reader *reader, struct position *position, FILE *in)
{
    char *chunk = reader->buffers->chunk;
    for (size_t size = 0; !feof(in);) {
        size += fread(chunk + size, 1, CHUNK_SIZE - size, in);
        TRY(interrupt_check());
        if (ferror(in))
            return error_os("cannot read %s", position->name);
        if (size < CHUNK_SIZE)
            chunk[size++] = '\n';
        const char *newline = memrchr(chunk, '\n', size);
        if (!newline)
            return bad_line(position, chunk, chunk + size);
        TRY(parse_lines(reader, position, chunk, newline + 1));
        size -= newline + 1 - chunk;
        memmove(chunk, newline + 1, size);
    }
    return NULL;
}

struct error *trace_file_parse(struct trace_reader *reader, FILE *in, const char *name,
                               graph_t *graph, uint64_t *last_address)
{
    if (!reader->buffers)
        reader->buffers = xcalloc(1, sizeof *reader->buffers);
    struct position position = {name, 1, GRAPH_START};
    struct error *error = parse_chunks(reader, &position, in);
    /* Even after an error, so that the next file finds the builder empty. */
    vec_reserve(graph, reader->builder.used.count);
    graph_builder_finish(&reader->builder, graph);
    if (error)
        return error;
    if (position.block == GRAPH_START)
        return error_create("%s is empty: a trace needs at least one block address", name);
    *last_address = trace_reader_address(reader, position.block);
    return NULL;
}

void trace_reader_free(struct trace_reader *reader)
{
    map_free(&reader->numbers);
    graph_builder_free(&reader->builder);
    free(reader->buffers);
    *reader = (struct trace_reader){0};
}
