// The input's first letter chooses a throw, and its second how the exception ends the program.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define APART __attribute__((noinline))

static volatile int sink;

[[noreturn]] APART static void fail(const char *why)
{
    throw std::runtime_error(why);
}

APART static void require(bool holds)
{
    if (!holds)
        throw std::logic_error("requirement");
}

APART static int lookup(size_t index)
{
    return std::vector<int>(3).at(index);
}

APART static int width(int value)
{
    if (value > 100)
        throw std::range_error("too wide");
    return value;
}

APART static int height(int value)
{
    sink = value;
    if (value > 100)
        fail("too high");
    return value;
}

APART static int depth(int value)
{
    sink = value;
    if (value > 101)
        fail("too deep");
    return value;
}

APART static int rows(int value)
{
    require(value < 90);
    return sink = value;
}

APART static int columns(int value)
{
    require(value < 91);
    return sink = value;
}

APART static void decode(const char *input)
{
    try {
        sink = std::stoi(input); // throws, and is forgiven
    } catch (const std::exception &) {
    }
    switch (input[0]) {
    case 'l':
        sink = lookup(input[2]);
        break;
    case 'w':
        sink = width(input[2]);
        break;
    case 'W':
        sink = width(input[2] + 1) + 1;
        break;
    case 'h':
        sink = height(input[2]);
        break;
    case 'd':
        sink = depth(input[2]);
        break;
    case 'r':
        sink = rows(input[2]);
        break;
    case 'c':
        sink = columns(input[2]);
        break;
    }
}

APART static void guarded(const char *input, std::exception_ptr *kept)
{
    try {
        decode(input);
    } catch (const std::exception &error) {
        switch (input[1]) {
        case 'r':
            throw;
        case 'n':
            std::throw_with_nested(std::runtime_error("in a record"));
        case 't':
            throw std::invalid_argument(error.what());
        case 'a':
            abort();
        case 'p':
            *kept = std::current_exception();
        }
    }
}

int main(int, char **argv)
{
    char input[4] = {0};
    FILE *file = fopen(argv[1], "r");
    if (!file || fread(input, 1, 3, file) != 3)
        return 1;
    std::exception_ptr kept;
    if (input[1] == 'u')
        decode(input);
    else if (input[1] == 'p')
        std::thread(guarded, input, &kept).join();
    else
        guarded(input, &kept);
    decode("x");
    if (kept)
        std::rethrow_exception(kept);
    if (input[1] == 'x')
        abort(); // long after the exception was dealt with
    fclose(file);
}
