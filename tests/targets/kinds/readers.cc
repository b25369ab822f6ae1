// Reads its input in the way that its first argument names. Bytes 5 and 6 are an unchecked index.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static char buffer[64];
static std::string text;

static const char *read_input(const std::string &how, const char *path)
{
    int fd = open(path, O_RDONLY);
    FILE *file = fdopen(fd, "r");
    std::ifstream stream(path);
    char *line = nullptr;
    size_t room = 0;
    iovec part = {buffer, sizeof buffer};
    if (how == "fgets")
        return fgets(buffer, sizeof buffer, file);
    if (how == "getline")
        return getline(&line, &room, file) < 0 ? nullptr : line;
    if (how == "pread")
        return pread(fd, buffer + 2, sizeof buffer - 2, 2) < 0 ? nullptr : buffer;
    if (how == "readv")
        return readv(fd, &part, 1) < 0 ? nullptr : buffer;
    if (how == "mmap")
        return static_cast<char *>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE, fd, 0));
    if (how == "iterator")
        text.assign(std::istreambuf_iterator<char>(stream), {});
    else
        std::getline(how == "cin" ? std::cin : stream, text);
    return text.c_str();
}

int main(int argc, char **argv)
{
    const char *data = read_input(argv[1], argc > 2 ? argv[2] : "/dev/null");
    unsigned short index;
    memcpy(&index, data + 5, sizeof index);
    int *cells = static_cast<int *>(calloc(0x100, sizeof *cells));
    _Exit(cells[index]);
}
