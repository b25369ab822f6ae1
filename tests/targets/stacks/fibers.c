/* Two coroutines each hand an unchecked index to one routine, which yields before it reads. The
 * second argument says how stacks are switched, and a third makes the run long. */
#include "input.h"

#include <ucontext.h>

enum { STACK_SIZE = 1 << 16, SCHEDULER = 2 };

static struct {
    ucontext_t context;
    void *pointer;
} fibers[3];
static char way;
static int current = SCHEDULER, delay;
static char *volatile colors, *volatile fonts;

void swap_stacks(void **from, void *to);
__asm__(".text\n.type swap_stacks, @function\nswap_stacks:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
        ".size swap_stacks, . - swap_stacks");

APART void switch_to(int next)
{
    int last = current;
    current = next;
    if (way == 'a')
        swap_stacks(&fibers[last].pointer, fibers[next].pointer);
    else
        swapcontext(&fibers[last].context, &fibers[next].context);
    sink++;
}

APART int look_up(const char *table, int index)
{
    switch_to(current + 1);
    for (int i = 0; i < delay; i++)
        sink++;
    switch_to(current + 1);
    return table[index];
}

APART void paint(void)
{
    sink += look_up(colors, bug == 'a' ? number + 8 : 0);
    switch_to(1);
}

APART void print(void)
{
    sink -= look_up(fonts, bug == 'b' ? number + 8 : 0);
    exit(0);
}

static void start(void)
{
    if (current)
        print();
    paint();
    abort();
}

static void create(int fiber, void **stack)
{
    void **top = stack + STACK_SIZE / sizeof *stack;
    top[-1] = NULL;
    top[-2] = start;
    fibers[fiber].pointer = top - 8;
    ucontext_t *context = &fibers[fiber].context;
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    if (way != 'a')
        makecontext(context, start, 0);
}

int main(int argc, char **argv)
{
    _Alignas(16) void *above[STACK_SIZE / sizeof(void *)];
    read_input(argv[1]);
    way = *argv[2];
    delay = argc > 3 ? 250000 : 0;
    colors = calloc(8, 1);
    fonts = calloc(8, 1);
    create(0, malloc(STACK_SIZE));
    create(1, way == 'h' ? above : malloc(STACK_SIZE));
    for (;;)
        switch_to(0);
}
