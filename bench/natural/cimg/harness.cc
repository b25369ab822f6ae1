// Loads one image with CImg's own readers, chosen by the file's first bytes.
// Only the FILE* readers are used, so CImg never starts an external converter.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#define cimg_display 0
#define cimg_verbosity 0
#include "CImg.h"

using namespace cimg_library;

// A huge image is no bug: refuse it as a small machine would.
void *operator new[](std::size_t size)
{
    void *p = size <= (4u << 20) ? std::malloc(size) : 0;
    if (!p)
        throw std::bad_alloc();
    return p;
}
void operator delete[](void *p) throw()
{
    std::free(p);
}

static int load(std::FILE *file)
{
    char m[8] = {0};
    if (!std::fread(m, 1, 7, file))
        return 1;
    std::rewind(file);
    try {
        CImg<unsigned char> image;
        if (!std::memcmp(m, "BM", 2))
            image.load_bmp(file);
        else if (!std::memcmp(m, "PANDORE", 7))
            image.load_pandore(file);
        else if (m[0] == 'P' && (m[1] == 'F' || m[1] == 'f'))
            image.load_pfm(file);
        else if (m[0] == 'P')
            image.load_pnm(file);
        else if (!std::memcmp(m, "#INR", 4))
            image.load_inr(file);
        else if (m[0] == '#')
            image.load_cimg(file);
        else if (m[0] >= '0' && m[0] <= '9' && m[1] && m[2] && m[3])
            image.load_ascii(file);
        else
            image.load_analyze(file);
    } catch (const std::exception &) {
        return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    std::FILE *file = argc == 2 ? std::fopen(argv[1], "rb") : 0;
    if (!file)
        return 2;
    load(file);
    std::fclose(file);
    return 0;
}

// The readers leak when they throw; leaks are not what this set is about.
extern "C" const char *__asan_default_options()
{
    return "detect_leaks=0";
}
