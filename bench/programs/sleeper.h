/* Included ahead of the example, this makes each run sleep before or after it takes its input. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#ifdef SLEEPS_BEFORE
#define fopen(path, mode) (usleep(300000), fopen(path, mode))
#else
#define fclose(file) (usleep(300000), fclose(file))
#endif
