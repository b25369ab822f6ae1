#include <cstdint>
#define TINYOBJLOADER_IMPLEMENTATION
#include "tiny_obj_loader.h"

// The text serves as both the model and its material library.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    std::string text(reinterpret_cast<const char *>(data), size);
    tinyobj::ObjReaderConfig config;
    tinyobj::ObjReader().ParseFromString(text, text, config);
    return 0;
}
