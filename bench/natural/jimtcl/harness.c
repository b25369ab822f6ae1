/* Runs one Tcl script, with no file, process or network commands and none that vary between runs.
 */
#include <stdio.h>

#include "jim.h"

extern const char jim_library[];
int Jim_arrayInit(Jim_Interp *interp);
int Jim_namespaceInit(Jim_Interp *interp);
int Jim_packInit(Jim_Interp *interp);
int Jim_regexpInit(Jim_Interp *interp);
int Jim_tclprefixInit(Jim_Interp *interp);

int main(int argc, char **argv)
{
    static char text[65536];
    Jim_Interp *interp = Jim_CreateInterp();
    Jim_RegisterCoreCommands(interp);
    Jim_arrayInit(interp);
    Jim_namespaceInit(interp);
    Jim_packInit(interp);
    Jim_regexpInit(interp);
    Jim_tclprefixInit(interp);
    if (Jim_Eval(interp, jim_library) != JIM_OK ||
        Jim_Eval(interp, "foreach c {source env rand time puts} {rename $c {}}; unset c") != JIM_OK)
        return 2;
#ifdef __AFL_HAVE_MANUAL_CONTROL
    __AFL_INIT();
#endif
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    Jim_Eval(interp, text);
    Jim_FreeInterp(interp);
    return 0;
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
