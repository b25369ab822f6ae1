/* A fuzz target behind a driver that reads the input by a system call of its own. */
#include <assert.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline)) int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(size < 4 || data[3] < 'a');
    return 0;
}

int main(void)
{
    static uint8_t input[64];
    return LLVMFuzzerTestOneInput(input, syscall(SYS_read, STDIN_FILENO, input, sizeof input));
}
