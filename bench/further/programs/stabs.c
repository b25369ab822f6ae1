/* Parses stabs and prints them as C, as objdump -g does. Each line is a type byte and a string. */
#include "sysdep.h" /* must come first */

#include "bfd.h"
#include "budbg.h"
#include "debug.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bfd_target format;
    static bfd object = {.xvec = &format};
    static FILE *sink;
    sink = sink ?: fopen("/dev/null", "w");
    char *text = strndup((const char *)data, size);
    void *debug = debug_init(), *stabs = start_stab(debug, &object, true, NULL, 0);
    bool is_good = true;
    for (char *line = strtok(text, "\n"); line && is_good; line = strtok(NULL, "\n"))
        is_good = parse_stab(debug, stabs, (uint8_t)line[0], 1, line - text, strdup(line + 1));
    if (is_good && finish_stab(debug, stabs))
        print_debugging_info(sink, debug, NULL, NULL, NULL, false);
    free(text);
    return 0;
}
