/* Adds a byte to the file "plain-runs" whenever the program starts without igor's agent. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void count(void)
{
    FILE *file = getenv("LD_BIND_NOW") ? NULL : fopen("plain-runs", "a");
    if (file) {
        fputc('.', file);
        fclose(file);
    }
}
