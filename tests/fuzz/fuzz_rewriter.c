/* From a damaged ELF file to its instrumented copy. */
#include "base/file.h"
#include "elf/own_code.h"
#include "fuzzer.h"
#include "rewrite/copy.h"

#include <sys/mman.h>

static struct error *copy_code(const struct code *code)
{
    u64s_t stepped = {(uint64_t[]){1, 2, 30}, 3};
    struct copy *copy;
    TRY(copy_create(code, &(struct copy_options){-64, 1, &stepped}, &copy));
    REQUIRE(copy->file->text_start + copy->file->text.size <= copy->file->module_end);
    REQUIRE(copy_instruction_at(copy, code, copy->file->code.size - 1));
    copy_destroy(copy);
    return NULL;
}

static struct error *copy_image(const struct image *image)
{
    AUTO_VEC ranges_t functions = {0};
    own_code_functions(image, &functions);
    struct code *code;
    TRY(code_create(image, &functions, &code));
    struct error *error = copy_code(code);
    code_destroy(code);
    return error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("program", MFD_CLOEXEC);
    REQUIRE(file_write_all(fd, data, size));
    AUTO_FREE char *path = xformat("/proc/self/fd/%d", fd);
    struct image *image = NULL;
    error_destroy(image_open(path, &image) ?: copy_image(image));
    image_destroy(image);
    return 0;
}
