/* The input is a seed and a hash. This does random things to the files under tree/, and aborts
 * unless what it sees has that hash. Without one, it prints what it sees, and last the hash. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static unsigned long state, hash;

static unsigned roll(unsigned sides)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % sides;
}

static void see(const char *what, long result)
{
    result = result < 0 ? -errno : result;
    hash = hash * 31 + result;
    printf("%s %ld\n", what, result);
}

static char *pick(char *path, const char *start)
{
    static const char *const names[] = {"a", "b", "dir", "link"};
    char *end = stpcpy(path, start);
    for (unsigned depth = 1 + roll(2); depth--;)
        end = stpcpy(stpcpy(end, "/"), names[roll(4)]);
    return path;
}

static long sum_file(int fd)
{
    unsigned char bytes[64];
    long size = fd < 0 ? -1 : read(fd, bytes, sizeof bytes), sum = size;
    for (long i = 0; i < size; i++)
        sum += bytes[i] * (i + 1);
    return sum;
}

static long sum_folder(const char *path)
{
    DIR *folder = opendir(path);
    long sum = folder ? 0 : -1;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        sum += (long)entry->d_name[0] * entry->d_type;
    return sum;
}

static long describe(int result, const struct stat *status)
{
    return result ?: status->st_mode + (S_ISREG(status->st_mode) ? status->st_size << 16 : 0);
}

static void act(void)
{
    static const int flags[] = {O_WRONLY | O_CREAT | O_TRUNC, O_WRONLY | O_APPEND, O_RDWR | O_CREAT,
                                O_WRONLY | O_CREAT | O_EXCL};
    char path[64], other[64];
    struct stat status;
    int fd;
    printf("%s %s: ", pick(path, "tree"), pick(other, "./tree"));
    switch (roll(14)) {
    case 0:
    case 1:
        fd = open(path, flags[roll(4)], 0644);
        return see("write", fd < 0 ? fd : write(fd, other, 9));
    case 2:
        return see("read", sum_file(open(path, O_RDONLY)));
    case 3:
        return see("list", sum_folder(roll(2) ? path : "tree"));
    case 4:
        return see("stat", describe(stat(path, &status), &status));
    case 5:
        return see("lstat", describe(lstat(path, &status), &status));
    case 6:
        return see("mkdir", mkdir(path, 0755));
    case 7:
        return see("remove", remove(path));
    case 8:
        return see("rename", rename(path, other));
    case 9:
        return see("symlink", symlink(roll(2) ? "a" : "../tree/dir", path));
    case 10:
        return see("readlink", readlink(path, other, sizeof other));
    case 11:
        return see("truncate", truncate(path, roll(9)));
    case 12:
        return see("chmod", chmod(path, 0750));
    default:
        return see("openat", sum_file(openat(open(path, O_RDONLY), "a", O_RDONLY)));
    }
}

int main(int argc, char **argv)
{
    char line[64] = "", *rest;
    fgets(line, sizeof line, fopen(argv[1], "r"));
    state = strtoul(line, &rest, 10);
    for (int i = 0; i < 60; i++)
        act();
    printf("%lu\n", hash);
    fflush(stdout);
    if (*rest && strtoul(rest, NULL, 10) != hash)
        abort();
    return 0;
}
