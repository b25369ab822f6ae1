/* One function a command, each in the file of its name. argv[0] is the command's name. */
#pragma once

#include "base/error.h"

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,
    EXIT_GATE,
    EXIT_SKIP = 125 /* to git bisect */
};

/* A command that succeeds may set *status to EXIT_GATE or EXIT_SKIP. */
typedef struct error *command(int argc, char **argv, enum exit_status *status);

command command_triage, command_report, command_show, command_verify, command_group, command_merge;
command command_debug, command_export, command_reduce, command_trace, command_cluster,
    command_score, command_fix;
