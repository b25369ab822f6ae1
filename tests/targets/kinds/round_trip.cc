// A round trip whose bytes are stored and compared by the standard library.
#include <cassert>
#include <cstdio>
#include <vector>

using Bytes = std::vector<unsigned char>;

static Bytes recode(const Bytes &text)
{
    Bytes out;
    for (unsigned char letter : text)
        if (letter == '<')
            out.push_back('[');
        else if (letter == '>')
            out.push_back(']');
        else
            out.push_back(letter);
    return out;
}

int main()
{
    unsigned char input[64];
    Bytes text(input, input + fread(input, 1, sizeof input, stdin));
    assert(recode(text) == text);
}
