#include "run/run_limits.h"

#include "target/activity.h"

#include <unistd.h>

enum {
    LONGEST_PAUSE_MS = 3 * LIMITS_POLL_MS, /* between two looks; past it, igor was held up */
    MAX_STRETCH = 20, /* a hang that yields its turn, or is never resumed, must end too */
};

static double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

struct limits limits_begin(double seconds, uint64_t mebibytes)
{
    double now = clock_now();
    return (struct limits){now + seconds, mebibytes << 20, now, .own_work = thread_seconds()};
}

/* How much of `elapsed` the target could use. The kernel adds a wait only once it is over, so this
 * may be negative, and make up for an earlier look. */
static double usable_time(struct limits *limits, pid_t pid, double elapsed)
{
    struct activity activity = activity_read(pid);
    double ran = activity.ran - limits->ran, waited = activity.waited - limits->waited;
    bool is_first = !limits->knows_target; /* its figures may hold earlier runs */
    limits->ran = activity.ran;
    limits->waited = activity.waited;
    limits->knows_target = true;
    if (!activity.threads || activity.is_suspended)
        return 0;
    if (is_first || waited <= 0)
        return elapsed;
    /* Threads that outnumber the processors wait for each other on an idle machine too. */
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    double crowded = activity.threads > 1 ? ran / (double)MIN(activity.threads, processors) : 0;
    return crowded > 0 ? MAX(elapsed - waited, crowded) : elapsed - waited;
}

static void put_off_deadline(struct limits *limits, pid_t pid, double now)
{
    double own_work = thread_seconds(), elapsed = now - limits->measured;
    double watched = MIN(elapsed, own_work - limits->own_work + LONGEST_PAUSE_MS / 1e3);
    double ran = limits->ran;
    double usable = pid > 0 ? usable_time(limits, pid, elapsed) : elapsed;
    limits->watched += watched;
    double counted = MAX(MIN(usable, watched), limits->watched / MAX_STRETCH - limits->counted);
    limits->counted += counted;
    if (limits->ran != ran || !ran) /* some kernels do not tell */
        limits->busy_until = limits->counted;
    limits->deadline += elapsed - counted;
    limits->measured = now;
    limits->own_work = own_work;
}

enum outcome limits_check(struct limits *limits, pid_t pid)
{
    double now = clock_now();
    if (now - limits->measured > LIMITS_POLL_MS / 1e3 || now > limits->deadline) {
        put_off_deadline(limits, pid, now);
        if (pid > 0 && process_tree_memory(pid) > limits->memory)
            return OUTCOME_OOM;
    }
    return now > limits->deadline || interrupt_signal() ? OUTCOME_TIMEOUT : OUTCOME_PASSED;
}
