#include "base/file.h"
#include "fuzzer.h"
#include "inputs/label_file.h"

static void check_matches_itself(const struct label_file *file)
{
    AUTO_FREE const struct label_row **partners = xcalloc(file->rows.count, sizeof *partners);
    REQUIRE(file->rows.count && !label_file_match(file, file, partners));
    for (size_t i = 0; i < file->rows.count; i++)
        REQUIRE(partners[i] == &file->rows.items[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FCLOSE FILE *in = fmemopen((void *)data, size, "r");
    AUTO(label_file_free) struct label_file file = {0};
    struct error *error = label_file_parse(in, "labels", &file);
    if (!error)
        check_matches_itself(&file);
    error_destroy(error);
    return 0;
}
