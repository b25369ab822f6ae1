#include "base/file.h"
#include "fuzzer.h"
#include "inputs/trace_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FCLOSE FILE *in = fmemopen((void *)data, size, "r");
    AUTO(trace_reader_free) struct trace_reader reader = {0};
    AUTO_VEC graph_t graph = {0};
    uint64_t last_address;
    struct error *error = trace_file_parse(&reader, in, "trace", &graph, &last_address);
    if (!error) {
        bool has_last = false;
        vec_each (edge, &graph)
            has_last |= trace_reader_address(&reader, edge_to(edge)) == last_address;
        REQUIRE(has_last);
    }
    error_destroy(error);
    return 0;
}
