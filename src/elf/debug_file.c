#include "elf/debug_file.h"

#include "base/progress.h"

#include <dlfcn.h>
#include <stdlib.h>

#define CLIENT_LIBRARY "libdebuginfod.so.1"

static const char *servers; /* points into the environment that igor started with */
static bool asks_servers;

/* libdw has no switch but the variable, which some distributions set for every user. */
__attribute__((constructor)) static void hide_servers(void)
{
    servers = getenv(DEBUGINFOD_VARIABLE);
    servers = servers && *servers ? servers : NULL;
    unsetenv(DEBUGINFOD_VARIABLE);
}

/* libdw would do without a client, and say nothing. conda-forge's is a dummy that makes none. */
static struct error *check_client(void)
{
    void *library = dlopen(CLIENT_LIBRARY, RTLD_LAZY);
    if (!library)
        return error_create("--debuginfod needs elfutils' " CLIENT_LIBRARY ": %s", dlerror());
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && end ? begin() : NULL;
    if (!client)
        return error_create(
            "--debuginfod cannot work: this " CLIENT_LIBRARY
            " makes no client. It may have been built without support for the network");
    end(client);
    return NULL;
}

struct error *debug_file_allow_servers(void)
{
    if (!servers)
        return error_usage("--debuginfod needs the servers' addresses in " DEBUGINFOD_VARIABLE);
    TRY(check_client());
    if (setenv(DEBUGINFOD_VARIABLE, servers, true))
        return error_os("cannot set " DEBUGINFOD_VARIABLE);
    asks_servers = true;
    return NULL;
}

bool debug_file_asks_servers(void)
{
    return asks_servers;
}

bool debug_file_ignores_servers(void)
{
    return servers && !asks_servers;
}

int debug_file_find(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    const char *file, const char *link, GElf_Word checksum, char **ret)
{
    const unsigned char *id;
    GElf_Addr address;
    if (!asks_servers || dwfl_module_build_id(module, &id, &address) <= 0)
        return dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, ret);
    int fd = dwfl_build_id_find_debuginfo(module, data, name, base, file, link, checksum, ret);
    if (fd >= 0)
        return fd;
    /* libdw comes here once for the symbols, and again for the lines. */
    bool is_first = !*data;
    *data = module;
    if (is_first)
        progress_say("waiting for debuginfod, unless the debug file of %s is at hand", name);
    fd = dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, ret);
    if (is_first && fd < 0)
        progress_say("debuginfod gave no debug file for %s", name);
    return fd;
}
