/* Endings that are hard to read. The input's first letter chooses one. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

static unsigned seed;
static char *volatile block;

__attribute__((constructor)) static void draw_seed(void)
{
    getrandom(&seed, sizeof seed, 0);
}

static void open_no_more_files(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
}

int main(int argc, char **argv)
{
    int letter = fgetc(fopen(argv[1], "r"));
    block = malloc(8);
    switch (letter) {
    case 'c':
        close(STDERR_FILENO);
        open_no_more_files();
        block[8] = 1;
        break;
    case 'f':
        open_no_more_files();
        block[9] = 1;
        break;
    case 'n':
        block = NULL;
        return *block;
    case 'r':
        block = seed % 2 ? NULL : block;
        *block = 0;
        break;
    case 'u': /* a fresh block holds zeros, unless glibc is asked to fill it */
        block = ((char **)malloc(64))[4];
        return block ? *block : 0;
    case 'k':
        raise(SIGTERM);
        break;
    case 'x': /* the status that follows */
        fscanf(fopen(argv[1], "r"), "x%d", &letter);
        return letter;
    }
    return 0;
}
