/* A target's output is any bytes at all. */
#include "crash/go.h"
#include "crash/rust.h"
#include "crash/sanitizer.h"
#include "fuzzer.h"

static void check(const struct crash *crash, struct program *program)
{
    REQUIRE(memchr(crash->kind, '\0', sizeof crash->kind));
    REQUIRE(memchr(crash->message, '\0', sizeof crash->message));
    REQUIRE(crash->frame_count <= CRASH_MAX_FRAMES);
    for (size_t i = 0; i < crash->frame_count; i++)
        REQUIRE(program_own_frame(program, crash->frames[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const bytes_t text = {(uint8_t *)data, size};
    struct program *program = program_create("/dev/null");
    struct crash crash = {0};
    if (sanitizer_parse(&text, program, &crash)) {
        REQUIRE(crash.kind[0]);
        crash_finish(&crash);
        check(&crash, program);
    }
    crash_set_kind(&crash, KIND_ABORT);
    sanitizer_explain_abort(&text, &crash);
    check(&crash, program);
    rust_read(&text, program, &crash);
    check(&crash, program);
    go_parse(&text, program, &crash);
    check(&crash, program);
    program_destroy(program);
    return 0;
}
