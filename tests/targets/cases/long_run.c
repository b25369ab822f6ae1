/* Bugs whose parts lie far apart in the run. The argument says how far. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static struct state {
    char **table, *kept, *current;
    unsigned index;
} * state;

static volatile unsigned noise;
static unsigned rounds;

APART static void churn(unsigned round)
{
    if (round % 64 == 0)
        free(malloc(1 + round % 200));
    noise += round;
}

APART static void *wait_long(void *result)
{
    for (unsigned round = 0; round < rounds; round++)
        churn(round);
    return result;
}

APART static void fill(int kind)
{
    state->table = calloc(64, sizeof *state->table);
    state->table[3] = calloc(1, 24);
    state->index = kind == 'i' ? getchar() : 0;
}

APART static void keep(void)
{
    state->kept = state->table[3];
}

APART static void change(int kind)
{
    if (kind == 'f' || kind == 't')
        free(state->table[3]);
    if (kind == 'n')
        state->current = NULL; /* as it was before */
    if (kind == 'm')
        state->table = realloc(state->table, 4096);
}

APART static int use(int kind)
{
    if (kind == 'n')
        return *state->current;
    if (kind == 'm')
        return state->table[3][24 + state->index];
    return state->kept[state->index & (kind == '-' ? 0 : ~0U)];
}

int main(int count, char **words)
{
    rounds = count > 1 ? strtoul(words[1], NULL, 10) : 0;
    int kind = getchar();
    pthread_t thread;
    state = calloc(1, sizeof *state);
    wait_long(NULL);
    fill(kind);
    wait_long(NULL);
    keep();
    for (int i = 0; i < 3; i++) {
        noise += use('-');
        wait_long(NULL);
    }
    change(kind);
    if (kind == 't' && !pthread_create(&thread, NULL, wait_long, NULL))
        pthread_join(thread, NULL);
    wait_long(NULL);
    return use(kind);
}
