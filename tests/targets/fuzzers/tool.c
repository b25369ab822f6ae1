/* A command-line tool. Its first argument names a habit; an input that starts with 'A' crashes it,
 * and one with 'U' overflows. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int twice[4];
static int *volatile nothing;
static volatile int big = 1 << 30;

static int act(int byte)
{

    if (byte == 'U')
        big *= byte;
    return byte == 'A' ? *nothing : byte == 'R';
}

static void claim(const char *start, const char *end)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", start, end);
    if (mkdir(path, 0700)) {
        perror(path);
        exit(1);
    }
    snprintf(path, sizeof path, "%s%s/lock", start, end);
    close(creat(path, 0600));
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        puts("usage: tool HABIT [FILE]");
        return 0;
    }
    const char *habit = argv[1], *path = argc > 2 ? argv[2] : "job.txt";
    struct stat status;
    if (!strcmp(habit, "stdin"))
        return act(getchar());
    if (!strcmp(habit, "maps")) {
        const char *data = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
        return act(*data);
    }
    if (strstr(habit, "config") && access("tool.conf", R_OK)) {
        fputs("tool.conf is missing\n", stderr);
        if (strstr(habit, "aborts"))
            abort();
        return 1;
    }
    if (!strcmp(habit, "sized") && (stat(path, &status) || status.st_size < 8))
        return 1;
    if (!strcmp(habit, "option"))
        path = strchr(path, '=') + 1;
    FILE *file = fopen(path, "r");
    if (!file)
        return 1;
    if (!strcmp(habit, "litters")) {
        claim(path, ".out");
        claim(getenv("TMPDIR"), "/work");
        chmod(path, 0);
    }
    return act(fgetc(file));
}
