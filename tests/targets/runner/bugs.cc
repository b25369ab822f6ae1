// Failures that pass through the C++ library.
#include "cases.h"

#include <vector>

static volatile int eight = 8, sink;

namespace shapes
{
template <typename T> struct Box {
    std::vector<T> items = std::vector<T>(8);

    __attribute__((always_inline)) void put(int index)
    {
        std::fill_n(items.begin() + index, 1, sink);
    }
};
} // namespace shapes

KEPT void inlined_overflow()
{
    static shapes::Box<int> *volatile box = new shapes::Box<int>;
    box->put(eight);
}

KEPT void uncaught()
{
    throw eight;
}

KEPT void out_of_range()
{
    sink = std::vector<int>(1).at(eight);
}

KEPT void caught()
{
    try {
        out_of_range();
    } catch (...) {
        sink++;
    }
}

void run_input(const uint8_t *data, size_t size)
{
    CASE(inlined_overflow);
    CASE(uncaught);
    CASE(out_of_range);
    CASE(caught);
}
