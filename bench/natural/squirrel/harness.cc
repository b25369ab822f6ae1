// Compiles and runs one Squirrel script, then closes the machine.
#include "stdafx.h"

#include <squirrel.h>
#include <sys/resource.h>
#include <unistd.h>

// A huge array is no bug: end the script, as the game does when one passes its memory limit.
void MallocError(size_t)
{
    _exit(0);
}

void *sq_vm_realloc(void *block, SQUnsignedInteger, SQUnsignedInteger size)
{
    static SQUnsignedInteger total;
    if (size > 4 << 20 || (total += size) > 64 << 20)
        MallocError(size);
    return realloc(block, size);
}

void *sq_vm_malloc(SQUnsignedInteger size)
{
    return sq_vm_realloc(nullptr, 0, size);
}

void sq_vm_free(void *block, SQUnsignedInteger)
{
    free(block);
}

void error(const char *, ...)
{
    abort();
}

static void run_script(const char *text, size_t size)
{
    const int max_steps = 200000;
    HSQUIRRELVM vm = sq_open(1024);
    if (SQ_SUCCEEDED(sq_compilebuffer(vm, text, size, "script", SQFalse))) {
        sq_pushroottable(vm);
        sq_call(vm, 1, SQFalse, SQTrue, max_steps);
    }
    sq_close(vm);
}

int main(int argc, char **argv)
{
    static char text[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : nullptr;
    if (!file)
        return 2;
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    // A small stack ends deep recursion quickly.
    rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = 512 << 10;
    setrlimit(RLIMIT_STACK, &stack);
    run_script(text, size);
    return 0;
}

extern "C" const char *__asan_default_options()
{
    return "detect_leaks=0";
}
