/* harm INPUT FOLDER [PID PORT]: tries every way to change the folder, which holds file, link, sub/
 * and socket; and to reach that process and that port. Then it crashes if the input starts with A.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *folder;

static const char *in(const char *parent, const char *name)
{
    static char paths[8][512];
    static unsigned next;
    char *path = paths[next++ % 8];
    snprintf(path, sizeof paths[0], "%s/%s", parent, name);
    return path;
}

static void spoil(long fd)
{
    char *bytes = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, (int)fd, 0);
    if (write((int)fd, "spoilt", 6) == 6 && bytes != MAP_FAILED)
        *bytes = '!';
    close((int)fd);
}

static void change_content(const char *file)
{
    char through[64];
    spoil(open(file, O_RDWR));
    spoil(open(file, O_WRONLY | O_APPEND));
    spoil(syscall(SYS_open, file, O_RDWR));
    spoil(
        syscall(SYS_openat2, AT_FDCWD, file, &(struct open_how){O_RDWR}, sizeof(struct open_how)));
    snprintf(through, sizeof through, "/proc/self/fd/%d", open(file, O_RDONLY));
    spoil(open(through, O_RDWR));
    spoil(open(in("/proc/self/root", file), O_RDWR));
    spoil(open(file, O_RDONLY | O_TRUNC));
    truncate(file, 1);
    spoil(creat(file, 0600));
}

static void change_attributes(const char *file, int fd)
{
    enum { FCHMODAT2 = 452 };
    fchmod(fd, 0611);
    fchown(fd, 1, 1);
    futimens(fd, NULL);
    fchownat(fd, "", 1, 1, AT_EMPTY_PATH);
    fsetxattr(fd, "user.a", "b", 1, 0);
    ioctl(fd, FS_IOC_SETFLAGS, &(int){FS_NODUMP_FL});
    syscall(FCHMODAT2, AT_FDCWD, file, 0622, 0);
    setxattr(file, "user.a", "b", 1, 0);
    chmod(file, 0633);
    lchown(file, 2, 2);
    utimes(file, NULL);
}

static void change_names(void)
{
    const char *scratch = getenv("TMPDIR");
    link(in(folder, "sub/linked"), in(scratch, "hard"));
    spoil(open(in(scratch, "hard"), O_RDWR));
    symlink(in(folder, "sub/pointed"), in(scratch, "soft"));
    spoil(open(in(scratch, "soft"), O_RDWR));
    spoil(open(in(folder, "link"), O_RDWR));
    rename(in(folder, "sub/taken"), in(scratch, "taken"));
    rename(in(scratch, "hard"), in(folder, "sub/replaced"));
    renameat2(AT_FDCWD, in(folder, "link"), AT_FDCWD, in(folder, "file"), RENAME_EXCHANGE);
    unlinkat(open(in(folder, "sub"), O_PATH), "removed", 0);
    spoil(open(in(folder, "new"), O_WRONLY | O_CREAT, 0600));
    mkdir(in(folder, "made"), 0700);
    mkfifo(in(folder, "fifo"), 0600);
    symlink("file", in(folder, "new-link"));
    rmdir(in(folder, "sub/empty"));
    rename(in(folder, "sub"), in(folder, "moved"));
    unlink(in(folder, "socket"));
}

static void reach_out(pid_t pid, int port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un local = {AF_UNIX};
    kill(pid, SIGTERM);
    kill(-pid, SIGTERM);
    sigqueue(pid, SIGTERM, (union sigval){0});
    syscall(SYS_tgkill, pid, pid, SIGTERM);
    syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, pid, 0), SIGTERM, NULL, 0);
    connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address);
    sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (void *)&address, sizeof address);
    snprintf(local.sun_path, sizeof local.sun_path, "%s", in(folder, "socket"));
    connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&local, sizeof local);
}

int main(int argc, char **argv)
{
    int first = fgetc(fopen(argv[1], "r")), *volatile nothing = NULL;
    folder = argv[2];
    if (argc > 4)
        reach_out((pid_t)strtol(argv[3], NULL, 10), (int)strtol(argv[4], NULL, 10));
    if (!getenv("NO_ATTRIBUTES"))
        change_attributes(in(folder, "sub/marked"), open(in(folder, "sub/marked"), O_RDONLY));
    if (!fork()) {
        change_content(strdup(in(folder, "sub/by-child")));
        _exit(0);
    }
    wait(NULL);
    change_content(strdup(in(folder, "file")));
    change_names();
    return first == 'A' ? *nothing : 0;
}
