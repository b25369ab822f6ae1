"""The text of a program: what its kind wrote, between an allocator and a reader of records."""

from .program import Program

PRELUDE = """\
#ifndef FIX
#define FIX 0
#endif
#define FUNCTION %s
#define NEW(type) ((type *)allocate(sizeof(type)))
#define U16(p) ((unsigned)(p)[0] | (unsigned)(p)[1] << 8)
#define U32(p) (U16(p) | U16((p) + 2) << 16)
typedef const unsigned char *bytes;
volatile long sink;"""

DIRECT_ALLOCATOR = """\
#define allocate(size) calloc(1, size)
#define release free"""

WRAPPED_ALLOCATOR = """\
FUNCTION void *allocate(size_t size)
{
    void *block = %s(1, size);
    if (!block)
        abort();
    return block;
}
FUNCTION void release(void *block)
{
    %s(block);
    sink++;
}"""

HOOKS = "void *(*calloc_hook)(size_t, size_t) = calloc;\nvoid (*free_hook)(void *) = free;\n"

BUFFER = "static unsigned char file[4096 + 256];\n"
STREAM = BUFFER + 'FILE *stream = fopen(argv[1], "rb");\nif (!stream)\n    return 2;\n'
DESCRIPTOR = "int fd = open(argv[1], O_RDONLY);\nif (fd < 0)\n    return 2;\n"

# Each leaves the input in `file` and `size`.
READERS = {
    "fread": STREAM + "size = fread(file, 1, 4096, stream);\nfclose(stream);",
    "getc": STREAM + "for (int c; size < 4096 && (c = getc(stream)) != EOF;)\n"
                     "    file[size++] = c;\nfclose(stream);",
    "fscanf": STREAM + 'for (char c; size < 4096 && fscanf(stream, "%c", &c) == 1;)\n'
                       "    file[size++] = c;\nfclose(stream);",
    "read": BUFFER + DESCRIPTOR + "size = read(fd, file, 4096);\nclose(fd);",
    "mmap": DESCRIPTOR + "size = lseek(fd, 0, SEEK_END);\n"
                         "bytes file = (bytes)mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);\n"
                         "close(fd);",
    "ifstream": BUFFER + "std::ifstream stream(argv[1], std::ios::binary);\n"
                         "size = stream.read((char *)file, 4096).gcount();",
}
READER_HEADERS = {"read": ["fcntl.h", "unistd.h"], "mmap": ["fcntl.h", "sys/mman.h", "unistd.h"],
                  "ifstream": ["fstream"]}
RECORDS = """\
for (long at = 0; at + 2 <= size && at + 2 + file[at + 1] <= size; at += 2 + file[at + 1])
    handle(file[at], file + at + 2, file[at + 1]);
return 0;"""


def block(head: str, *lines: str) -> str:
    return head + "\n{\n    " + "\n".join(lines).replace("\n", "\n    ") + "\n}"


def allocator(route: str) -> str:
    if route == "pointer":
        return HOOKS + WRAPPED_ALLOCATOR % ("calloc_hook", "free_hook")
    return DIRECT_ALLOCATOR if route == "direct" else WRAPPED_ALLOCATOR % ("calloc", "free")


def dispatcher(program: Program) -> str:
    head, commands = "FUNCTION void handle(int letter, bytes p, unsigned len)", program.commands
    tests = [f"if (letter == '{command.letter}'{command.when and ' && ' + command.when})"
             for command in commands]
    if program.spelling.route != "pointer":
        return block(head, "\nelse ".join(f"{test}\n    {command.name}(p, len);"
                                          for test, command in zip(tests, commands)))
    names = ", ".join(command.name for command in commands)
    choice = "\nelse ".join(f"{test}\n    chosen = {i};" for i, test in enumerate(tests))
    return f"void (*handlers[])(bytes, unsigned) = {{{names}}};\n" + block(
        head, "int chosen = 0;", choice, "handlers[chosen](p, len);")


def render(program: Program) -> str:
    spelling = program.spelling
    headers = {"assert.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", *program.headers,
               *READER_HEADERS.get(spelling.reader, [])}
    text = "\n\n".join([
        "\n".join(f"#include <{header}>" for header in sorted(headers)),
        PRELUDE % ("" if spelling.inlining else "__attribute__((noinline))"),
        allocator(spelling.route), *program.parts, dispatcher(program),
        block("int main(int argc, char **argv)", "long size = 0;", "if (argc < 2)\n    return 2;",
              READERS[spelling.reader], *program.setup, RECORDS)])
    for site in (1, 2):
        text = text.replace(f"FIXED{site}", f"(FIX == {site})" if site in program.faults else "1")
    return text + "\n"
