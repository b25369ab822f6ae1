// Two throws leave by one handler. The second argument says how.
#include "input.h"

#include <cstring>
#include <stdexcept>

APART void open_archive()
{
    if (strchr("a", bug))
        throw std::runtime_error("no index");
}

APART void unpack()
{
    if (strchr("b", bug))
        throw std::runtime_error("no data");
}

int main(int argc, char **argv)
{
    read_input(argv[1]);
    try {
        open_archive();
        unpack();
    } catch (const std::exception &) {
        if (*argv[2] == 'r')
            throw;
        if (*argv[2] == 'w')
            throw std::logic_error("cannot read");
        abort();
    }
}
