/* Finds a module's separate debug file: on this machine, and only if asked to on the network. */
#pragma once

#include "base/error.h"

#include <elfutils/libdwfl.h>
#include <stdbool.h>

#define DEBUGINFOD_VARIABLE "DEBUGINFOD_URLS"

/* For Dwfl_Callbacks.find_debuginfo. */
int debug_file_find(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    const char *file, const char *link, GElf_Word checksum, char **ret);

/* From now on, asks the servers in DEBUGINFOD_URLS too. Call while igor has one thread. */
struct error *debug_file_allow_servers(void);
bool debug_file_asks_servers(void);
/* Whether the user's environment names servers, which igor was not asked to use. */
bool debug_file_ignores_servers(void);
