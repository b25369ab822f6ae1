// Landing pads: clean-ups, a catch by type, and a rethrow.
static volatile unsigned sink;

struct Guard {
    unsigned weight;
    ~Guard()
    {
        sink = sink * 3 + weight;
    }
};

struct Shape {
    virtual unsigned area(unsigned x)
    {
        Guard guard{1};
        if (x)
            throw x;
        return 1;
    }
};

__attribute__((noinline)) static unsigned pass_on(Shape *volatile shape, unsigned x)
{
    Guard guard{2};
    try {
        return shape->area(0) + shape->area(x);
    } catch (char) {
        return 0;
    } catch (...) {
        sink = sink + 1;
        throw;
    }
}

extern "C" unsigned exceptions(unsigned x)
{
    Shape shape;
    try {
        return pass_on(&shape, x);
    } catch (unsigned thrown) {
        return thrown + sink;
    }
}
