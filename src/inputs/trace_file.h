/* Trace files: a block's address a line, in hexadecimal, in the order of execution. The "0x" is
 * optional, and case, blank lines, spaces around an address and a byte-order mark are ignored. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "graph/graph.h"

#include <stdio.h>

/* Reads one file after another on one thread, and gives an address the same block number in all of
 * them. Its memory follows the graphs and not the traces. A zeroed one is ready for use. */
struct trace_reader {
    struct map numbers; /* of the addresses, which are one less than their blocks */
    struct graph_builder builder;
    struct trace_buffers *buffers;
};

/* Reads to the end of the stream, replaces `graph`, and tells where the trace ended. A trace
 * without blocks is an error. `name` is for messages. */
struct error *trace_file_parse(struct trace_reader *reader, FILE *in, const char *name,
                               graph_t *graph, uint64_t *last_address);
void trace_reader_free(struct trace_reader *reader);

static inline uint64_t trace_reader_address(const struct trace_reader *reader, uint32_t block)
{
    return reader->numbers.entries[block - 1].key;
}
