// Reads one PDF file with PDFWriter's parser: its pages, then every object and stream.
#include <cstdlib>
#include <exception>
#include <new>
#include <sys/resource.h>

#include "IByteWriter.h"
#include "InputFile.h"
#include "PDFPageInput.h"
#include "PDFParser.h"
#include "PDFStreamInput.h"
#include "Trace.h"

// A huge table is no bug: refuse it as a small machine would.
void *operator new[](std::size_t size)
{
    if (void *block = size > 1000000 ? NULL : std::malloc(size))
        return block;
    throw std::bad_alloc();
}
void operator delete[](void *block) throw()
{
    std::free(block);
}

struct DiscardedLog : IByteWriter {
    size_t Write(const IOBasicTypes::Byte *, size_t size)
    {
        return size;
    }
};

static void read_page(PDFParser &parser, unsigned long index)
{
    PDFPageInput page(&parser, parser.ParsePage(index));
    if (!page)
        return;
    page.GetMediaBox();
    page.GetArtBox();
    page.GetRotate();
}

static void read_object(PDFParser &parser, ObjectIDType id)
{
    PDFObjectCastPtr<PDFStreamInput> stream(parser.ParseNewObject(id));
    IByteReader *reader = !stream ? NULL : parser.StartReadingFromStream(stream.GetPtr());
    if (!reader)
        return;
    IOBasicTypes::Byte chunk[64];
    for (int i = 0; i < 64 && reader->NotEnded(); i++)
        reader->Read(chunk, sizeof chunk);
    delete reader;
}

static int read_document(const char *path)
{
    InputFile file;
    if (file.OpenFile(path) != PDFHummus::eSuccess)
        return 2;
    try {
        PDFParser parser;
        if (parser.StartPDFParsing(file.GetInputStream()) != PDFHummus::eSuccess)
            return 0;
        for (unsigned long i = 0; i < parser.GetPagesCount() && i < 32; i++)
            read_page(parser, i);
        for (ObjectIDType i = 0; i < parser.GetObjectsCount() && i < 256; i++)
            read_object(parser, i);
    } catch (const std::exception &) {
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    // Endless recursion takes seconds to fill the usual 8 MB of stack.
    rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = 256 << 10;
    setrlimit(RLIMIT_STACK, &stack);
    Trace::DefaultTrace().SetLogSettings(new DiscardedLog, true);
    return read_document(argv[1]);
}

extern "C" const char *__asan_default_options()
{
    return "detect_leaks=0";
}
