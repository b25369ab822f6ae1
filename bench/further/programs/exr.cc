#include <cstdint>
#include <zlib.h>
#define TINYEXR_USE_MINIZ 0
#define TINYEXR_IMPLEMENTATION
#include "tinyexr.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    float *pixels = nullptr;
    int width, height;
    if (LoadEXRFromMemory(&pixels, &width, &height, data, size, nullptr) == TINYEXR_SUCCESS)
        free(pixels);
    return 0;
}
