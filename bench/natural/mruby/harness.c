/* Runs one Ruby script. This mruby has no file, process or network methods. */
#include "mruby.h"
#include "mruby/compile.h"
#include <stdio.h>

int main(int argc, char **argv)
{
    static char text[65536];
    mrb_state *mrb = mrb_open();
#ifdef __AFL_HAVE_MANUAL_CONTROL
    __AFL_INIT();
#endif
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file || !mrb)
        return 2;
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    mrb_load_nstring(mrb, text, (int)size);
    mrb_close(mrb);
    return 0;
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
