// Loads one image from memory with the DevIL reader that its first bytes name, and makes it RGBA.
#include <IL/il.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE = 1 << 20, MAX_BLOCK = 1 << 20 };

// A huge image is no bug, so it ends the run quietly.
static void *allocate(const ILsizei size)
{
    if (size > MAX_BLOCK)
        _exit(0);
    return malloc(size);
}

static ILenum type_of(const char *start)
{
    if (!memcmp(start, "GIF", 3))
        return IL_GIF;
    if (!memcmp(start, "8BPS", 4))
        return IL_PSD;
    if (!memcmp(start, "Paint", 5))
        return IL_PSP;
    if (!memcmp(start, "\x59\xa6\x6a\x95", 4))
        return IL_SUN;
    if (!memcmp(start, "P5", 2) || !memcmp(start, "P6", 2))
        return IL_PNM;
    if (start[0] == 10)
        return IL_PCX;
    return IL_WAL; // It has no signature.
}

int main(int argc, char **argv)
{
    static char buffer[MAX_FILE];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(buffer, 1, sizeof buffer, file);
    fclose(file);
    if (size == 0)
        return 0;
    void *lump = memcpy(malloc(size), buffer, size);

    ilInit();
    ilSetMemory(allocate, NULL);
    ILuint image = ilGenImage();
    ilBindImage(image);
    if (ilLoadL(type_of(buffer), lump, size))
        ilConvertImage(IL_RGBA, IL_UNSIGNED_BYTE);
    ilDeleteImage(image);
    free(lump);
    return 0;
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
