/* The oracle for the instrumented copy: the untouched program, single-stepped under ptrace. */
#pragma once

#include "elf/image.h"

struct true_step {
    uint64_t address;       /* in the executable's file */
    bool is_arrival;        /* the instruction before it ran outside `functions` */
    uint64_t registers[16]; /* before it ran, in encoding order */
};

typedef VEC(struct true_step) true_steps_t;

/* Appends the steps inside `functions`, from main() to the program's end. */
void stepper_run(const char *path, const struct image *image, const ranges_t *functions,
                 true_steps_t *ret);
