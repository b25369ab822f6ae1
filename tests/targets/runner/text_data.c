/* Reads the data in text_data.S, and prints each expression that gives a wrong value. */
#include <stdio.h>
#include <string.h>

typedef const unsigned char *bytes;

int absolute_at(long), beside_labels_at(long), hidden_code(int);
bytes returned_table(void), computed_table(void), jumped_over_table(void), after_call_table(void),
    after_abort_table(void), between_functions_table(void), like_padding_table(void);
int read_directly(void), read_in_loop(void), read_by_callee(void), read_by_libc(void),
    read_through_data(void);
extern const unsigned char labelled[], typed_as_function[];
extern bytes pointer_in_data;

bytes code_in_data = (bytes)read_through_data;
volatile long two = 2;
static int failures;

#define EXPECT(value, expected) \
    if ((value) != (expected)) \
    failures += fprintf(stderr, "%s\n", #value) > 0

__attribute__((noinline)) int byte_at(bytes start, long index)
{
    return start[index];
}

int main(void)
{
    EXPECT(absolute_at(two), 0x52);
    EXPECT(beside_labels_at(two), 0x52);
    EXPECT(returned_table()[two], 0x52);
    EXPECT(computed_table()[two], 0x52);
    EXPECT(jumped_over_table()[two], 0x52);
    EXPECT(after_call_table()[two], 0x52);
    EXPECT(after_abort_table()[two], 0x52);
    EXPECT(between_functions_table()[two], 0x52);
    EXPECT(like_padding_table()[two], 0x90);
    EXPECT(pointer_in_data[two], 0x52);
    EXPECT(labelled[two], 0x52);
    EXPECT(typed_as_function[two], 0x52);

    EXPECT(((volatile const unsigned char *)read_directly)[2], 0x51);
    EXPECT(byte_at((bytes)read_by_callee, two), 0x51);
    EXPECT(code_in_data[two], 0x51);
    int sum = 0;
    for (bytes at = (bytes)read_in_loop + 1; at <= (bytes)read_in_loop + two; at++)
        sum += *at;
    EXPECT(sum, 0x50 + 0x51);
    unsigned char copied[64];
    memcpy(copied, (bytes)read_by_libc, two + 1);
    EXPECT(copied[2], 0x51);

    EXPECT(hidden_code(6), 7);
    return failures;
}
