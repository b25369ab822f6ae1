/* A program here is main.c and one other file. Its input is a list of records: a letter, a length
 * byte, and that many bytes. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

extern volatile long sink;

void take_record(int letter, const uint8_t *data, unsigned size);

static inline unsigned read_u16(const uint8_t *at)
{
    return at[0] | at[1] << 8;
}

static inline uint32_t read_u32(const uint8_t *at)
{
    return read_u16(at) | read_u16(at + 2) << 16;
}
