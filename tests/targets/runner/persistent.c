/* AFL++'s persistent mode, with the input in shared memory. */
#include "cases.h"

#include <unistd.h>

#ifdef __AFL_COMPILER
__AFL_FUZZ_INIT();

int main(void)
{
    __AFL_INIT();
    const uint8_t *data = __AFL_FUZZ_TESTCASE_BUF;
    while (__AFL_LOOP(1000))
        run_input(data, __AFL_FUZZ_TESTCASE_LEN);
    return 0;
}
#endif
