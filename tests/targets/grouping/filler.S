/* A function that never runs, and makes its program a large one. */
    .text
    .type filler, @function
filler:
    .fill 5 << 20, 1, 0x90
    ret
    .size filler, . - filler

    .section .note.GNU-stack, "", @progbits
