/* One bug with two crash lines, A and B, in a program whose habit, -DHABIT=NAME, could make a
 * shortcut or the confinement change its runs. Any other input passes. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
    OFFSET,
    POOL,
    DEADLINE,
    EARLY_FILE,
    OWN_PID,
    WORK_FOLDER,
    READ_BACK,
    TIMER,
    LAZY_HEAP,
    NEW_FOLDER,
    SERVER
};

#ifndef HABIT
#define HABIT SERVER
#endif

static FILE *table;
static sem_t asked, answered;
static double start;
static pid_t first_pid;
static char *heap;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *answer(void *unused)
{
    sem_wait(&asked);
    sem_post(&answered);
    return NULL;
}

static void tick(int number)
{
}

static void commit(int number, siginfo_t *info, void *context)
{
    if (info->si_addr != heap || mprotect(heap, 1, PROT_READ | PROT_WRITE))
        signal(SIGSEGV, SIG_DFL);
}

static int write_and_read(const char *path, int byte)
{
    FILE *file = fopen(path, "a");
    fputc(byte, file);
    fclose(file);
    usleep(1000);
    return fgetc(fopen(path, "r"));
}

__attribute__((constructor)) static void prepare(void)
{
    pthread_t thread;
    start = now();
    first_pid = getpid();
    if (HABIT == OFFSET)
        table = fopen("table", "r");
    if (HABIT == POOL)
        pthread_create(&thread, NULL, answer, NULL);
    if (HABIT == EARLY_FILE)
        write_and_read("early", 't');
}

static int open_often(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    int failures = 0;
    for (int i = 0; i < 500; i++)
        failures += close(open("table", O_RDONLY)) != 0;
    return !setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) && !failures;
}

static int call_server(void)
{
    struct sockaddr_in address = {
        AF_INET, htons(strtol(getenv("PORT"), NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    return !connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address);
}

static int is_sound(int byte)
{
    pthread_t thread;
    switch (HABIT) {
    case OFFSET:
        return fgetc(table) == 't';
    case POOL:
        return !sem_post(&asked) && !sem_wait(&answered);
    case DEADLINE:
        return !usleep(20000) && now() - start < 0.5;
    case EARLY_FILE:
        return !access("early", F_OK) && !remove("early");
    case OWN_PID:
        return getpid() == first_pid;
    case WORK_FOLDER:
        return !mkdir("work", 0700) && !sem_post(&asked) &&
               !pthread_create(&thread, NULL, answer, NULL) && !pthread_join(thread, NULL);
    case READ_BACK:
        return write_and_read("converted", byte) == byte && !remove("converted");
    case TIMER:
        return open_often();
    case LAZY_HEAP:
        heap = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return !sigaction(
            SIGSEGV, &(struct sigaction){.sa_sigaction = commit, .sa_flags = SA_SIGINFO}, NULL);
    case NEW_FOLDER:
        return !mkdir("new", 0700) && !chdir("new") && !chdir("..") && !rmdir("new");
    default:
        return call_server();
    }
}

static int *find(int byte)
{
    static int found[4];
    return byte == 'A' || byte == 'B' ? NULL : heap ? (int *)heap : found;
}

int main(int argc, char **argv)
{
    int byte = fgetc(fopen(argv[1], "r"));
    if (!is_sound(byte))
        return 1;
    int *entry = find(byte);
    if (byte != 'B')
        return *entry;
    return entry[2];
}
