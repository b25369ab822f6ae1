/* One unchecked field crashes in two functions. The input's third byte says what else the run does:
 * 'w' waits before the field is read, 'l' works for long, 'r' waits for ever if the field was
 * changed, and 'e' then loops for ever. Usage: pace FILE */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct document {
    int count;
    int *a, *b;
};

int first(struct document *document)
{
    return document->a[document->count];
}

int second(struct document *document)
{
    return document->b[document->count];
}

void parse(struct document *document, int count)
{
    document->count = count;
}

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[1], "r");
    int kind = fgetc(file), count = fgetc(file), pace = fgetc(file);
    struct document *document = malloc(sizeof *document);
    document->a = calloc(8, sizeof(int));
    document->b = calloc(8, sizeof(int));
    if (pace == 'w')
        usleep(600000);
    for (volatile long i = 0; pace == 'l' && i < 5000000; i++)
        continue;
    parse(document, count);
    rewind(file);
    fgetc(file);
    if (document->count != fgetc(file)) {
        while (pace == 'e')
            continue;
        if (pace == 'r')
            pause();
    }
    _Exit(kind == 'A' ? first(document) : second(document));
}
