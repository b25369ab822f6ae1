/* Every way that compiled C passes control around. It ends in finish(), with a checksum. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline)) static

typedef unsigned step_function(unsigned);

step_function exceptions, short_branches, call_through_stack, keeps_flags_and_red_zone,
    tiny_returns;
step_function data_read_directly, data_behind_lea, data_as_jump_table, reads_other_function;
void finish(unsigned checksum);

static volatile unsigned seed = 1, sink;

KEPT unsigned twice(unsigned x)
{
    return x * 2 + seed;
}

KEPT unsigned jump_table(unsigned x)
{
    switch (x % 8) {
    case 0:
        return twice(x);
    case 1:
        sink++;
        __attribute__((fallthrough));
    case 2:
        return sink + 7;
    case 3:
        return x / seed;
    case 4:
        return twice(x + 1) ^ 5;
    case 5:
        return x << seed;
    case 6:
        return sink = x;
    default:
        return 3;
    }
}

KEPT unsigned computed_goto(unsigned x)
{
    static void *const labels[] = {&&add, &&shift, &&done};
    static const unsigned char program[] = {0, 1, 1, 0, 2};
    const volatile unsigned char *next = program;
    goto *labels[*next++];
add:
    x += 3;
shift:
    x <<= seed;
    goto *labels[*next++];
done:
    return x;
}

/* The form that position-independent interpreters use: distances between labels. */
KEPT unsigned relative_goto(unsigned x)
{
    static const int distances[] = {&&first - &&first, &&second - &&first, &&third - &&first};
    goto *(&&first + distances[x % 3]);
first:
    x += seed;
second:
    x *= seed + 2;
third:
    return x + sink;
}

KEPT unsigned tail_call(unsigned x)
{
    step_function *volatile next = x % 2 ? twice : jump_table;
    return x % 3 ? next(x) : computed_goto(x);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a < *(const int *)b ? -1 : *(const int *)a > *(const int *)b;
}

KEPT unsigned callback(unsigned x)
{
    int numbers[] = {5, (int)x % 7, 3, 1};
    qsort(numbers, 4, sizeof *numbers, compare);
    return numbers[1];
}

static sigjmp_buf landing;

KEPT void leap(int depth)
{
    if (!depth)
        siglongjmp(landing, 1);
    leap(depth - 1);
    sink++;
}

KEPT unsigned long_jump(unsigned x)
{
    if (!sigsetjmp(landing, 1))
        leap(3);
    return sink;
}

static void on_signal(int number)
{
    if (number == SIGFPE)
        leap(1);
    sink += twice(number);
}

KEPT unsigned signals(unsigned x)
{
    signal(SIGUSR1, on_signal);
    signal(SIGFPE, on_signal);
    raise(SIGUSR1);
    if (!sigsetjmp(landing, 1))
        sink = sink / (seed - 1);
    return sink;
}

int main(void)
{
    static step_function *const cheap[] = {
        jump_table,         computed_goto,      relative_goto,      tail_call,
        short_branches,     call_through_stack, tiny_returns,       keeps_flags_and_red_zone,
        data_read_directly, data_behind_lea,    data_as_jump_table, reads_other_function};
    unsigned checksum = 0;
    for (unsigned x = 0; x < 8; x++)
        for (size_t i = 0; i < sizeof cheap / sizeof *cheap; i++)
            checksum = checksum * 31 + cheap[i](x);
    checksum = checksum * 31 + callback(checksum % 100);
    checksum = checksum * 31 + long_jump(checksum);
    checksum = checksum * 31 + signals(checksum);
    finish(checksum * 31 + exceptions(seed));
    return 0;
}
