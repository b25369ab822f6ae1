/* deny WHAT COMMAND...: runs a command on a system that lacks some means of confinement. WHAT holds
 * a letter for each: s for seccomp(), n for namespaces, l for Landlock. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void deny(unsigned number)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}))
        _exit(99);
}

int main(int argc, char **argv)
{
    if (strchr(argv[1], 's'))
        deny(SYS_seccomp);
    if (strchr(argv[1], 'n'))
        deny(SYS_unshare);
    if (strchr(argv[1], 'l'))
        deny(SYS_landlock_create_ruleset);
    execvp(argv[2], argv + 2);
    return 98;
}
