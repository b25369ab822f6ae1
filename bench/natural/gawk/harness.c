/* Runs one awk program on a fixed text. The sandbox option refuses redirections, system() and
 * extensions, and the build sends the calls that open files or vary between runs here.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int gawk_main(int argc, char **argv);

int harness_open(const char *path, int flags, ...)
{
    errno = EACCES;
    return -1;
}

/* gawk's handlers would turn every fault into an abort. */
sig_t harness_signal(int number, sig_t handler)
{
    return SIG_DFL;
}

time_t harness_time(time_t *now)
{
    return now ? *now = 1 : 1;
}

pid_t harness_pid(void)
{
    return 1;
}

int main(int argc, char **argv)
{
    static const char records[] =
        "alpha beta 3 4.5\n10,20,\"x y\",,z\n\nna\303\257ve caf\303\251 0x1f\n"
        "  one:two  three\tfour five six seven\n";
    static char text[65536];
#ifdef __AFL_HAVE_MANUAL_CONTROL
    __AFL_INIT();
#endif
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);

    int ends[2];
    if (pipe(ends) || write(ends[1], records, sizeof records - 1) < 0 || close(ends[1]) ||
        dup2(ends[0], STDIN_FILENO) < 0)
        return 2;
    if (clearenv() || setenv("LC_ALL", "C.UTF-8", 1) || setenv("TZ", "UTC0", 1))
        return 2;
    return gawk_main(4, (char *[]){"gawk", "--sandbox", "--", text, NULL});
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
