/* Tells a test which inputs ran, as lines of the file $WITNESS_LOG. While that file is locked, the
 * run then waits, so that the test can kill a triage that is surely unfinished. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 3000 }; /* lets a budget run out among the runs */

void witness(const char *input);

void witness(const char *input)
{
    int log = open(getenv("WITNESS_LOG"), O_WRONLY | O_APPEND);
    dprintf(log, "%s\n", input);
    usleep(PAUSE_MICROSECONDS);
    flock(log, LOCK_SH);
    close(log);
}
