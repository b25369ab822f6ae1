// Identifies one raw photo with dcraw, unpacks it and crops it, as dcraw's main() does.
// The picture is neither developed nor written.
#define NODEPS
#define main dcraw_main
#include "dcraw.c"
#undef main

// A huge picture is no bug, only slow: it is refused, as on a small machine.
enum { MAX_PIXELS = 1 << 19, MAX_METADATA = 1 << 20 };

static int too_large(void)
{
    return (long)raw_width * raw_height > MAX_PIXELS || (long)width * height > MAX_PIXELS ||
           meta_length > MAX_METADATA;
}

static void unpack(void)
{
    if (load_raw == kodak_ycbcr_load_raw) {
        height += height & 1;
        width += width & 1;
    }
    iheight = height;
    iwidth = width;
    if (meta_length)
        meta_data = malloc(meta_length);
    if (filters || colors == 1)
        raw_image = calloc(raw_height + 7, raw_width * 2);
    else
        image = calloc(iheight, iwidth * sizeof *image);
    fseeko(ifp, data_offset, SEEK_SET);
    load_raw();
    if (raw_image) {
        iheight = height;
        iwidth = width;
        image = calloc(iheight, iwidth * sizeof *image);
        crop_masked_pixels();
        free(raw_image);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || !(ifp = fopen(argv[1], "rb")))
        return 2;
    // With a name like this, dcraw looks for no JPEG file beside the input.
    ifname = "input";
    if (setjmp(failure))
        return 1;
    identify();
    if (!is_raw || too_large())
        return 1;
    unpack();
    return 0;
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
