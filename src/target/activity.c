#include "target/activity.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TEXT_SIZE = 512 };

/* Empty if the thread has gone. */
static char *read_entry(const char *thread, const char *name, char text[TEXT_SIZE])
{
    AUTO_FREE char *path = path_join(thread, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_SIZE - 1);
    text[MAX(size, 0)] = '\0';
    return text;
}

static bool is_sending_signal(const char *thread)
{
    char text[TEXT_SIZE];
    long call = strtol(read_entry(thread, "syscall", text), NULL, 10);
    return call == SYS_kill || call == SYS_tkill || call == SYS_tgkill;
}

static void add_process(pid_t pid, struct activity *activity);

/* Returns its state, as a letter. */
static char add_thread(const char *thread, struct activity *activity)
{
    char text[TEXT_SIZE], *rest;
    /* "7 (a name) S 1 ..." */
    const char *name_end = strrchr(read_entry(thread, "stat", text), ')');
    if (!name_end || !name_end[1] || strchr("ZX", name_end[2]))
        return 'X';
    char state = name_end[2];
    activity->threads++;
    /* "1200345 80211 3": nanoseconds on a processor, nanoseconds in the queue, and turns */
    activity->ran += (double)strtoull(read_entry(thread, "schedstat", text), &rest, 10) * 1e-9;
    double waited = (double)strtoull(rest, NULL, 10) * 1e-9;
    activity->waited = MAX(activity->waited, waited);
    rest = read_entry(thread, "children", text);
    for (long child; (child = strtol(rest, &rest, 10)) > 0 && *rest;)
        add_process((pid_t)child, activity);
    return state;
}

static void add_process(pid_t pid, struct activity *activity)
{
    AUTO_FREE char *folder = xformat("/proc/%d/task", pid);
    AUTO(strings_free) strings_t names = {0};
    error_destroy(folder_list(folder, &names)); /* it may have gone */
    bool is_stopped = false, stopped_itself = false;
    vec_each (name, &names) {
        AUTO_FREE char *thread = path_join(folder, *name);
        if (add_thread(thread, activity) != 'T')
            continue;
        is_stopped = true;
        stopped_itself |= is_sending_signal(thread);
    }
    activity->is_suspended |= is_stopped && !stopped_itself;
}

struct activity activity_read(pid_t pid)
{
    struct activity activity = {0};
    add_process(pid, &activity);
    return activity;
}
