/* Bugs that only an oracle finds. The input's first byte chooses the oracle. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node {
    struct node *next;
    int key;
};

struct queue {
    struct node *head;
    int length;
};

static volatile long commands;

static void add(struct queue *queue, int key)
{
    struct node *node = malloc(sizeof *node);
    *node = (struct node){queue->head, key};
    queue->head = node;
    queue->length++;
}

static void edit(struct queue *queue, int command)
{
    struct node *head = queue->head;
    if (command == 'p' && head)
        queue->head = head->next; /* bug p */
    else if (command == 'c' && head)
        head->next = NULL; /* bug c */
    else if (command == 'r')
        queue->length *= 2; /* bug r */
    else if (command == 'a')
        add(queue, command);
}

static int count_nodes(const struct queue *queue)
{
    int count = 0;
    for (const struct node *node = queue->head; node; node = node->next)
        count++;
    return count;
}

struct queue *queue;

static void check_queue(const char *text)
{
    queue = calloc(1, sizeof *queue);
    for (; *text; text++) {
        edit(queue, *text);
        commands++;
        assert(count_nodes(queue) == queue->length);
    }
}

int keys[64], key_count;

__attribute__((noinline)) static int is_sorted(void)
{
    for (int i = 1; i < key_count; i++)
        if (keys[i - 1] > keys[i])
            return 0;
    return 1;
}

static void check_order(const char *text)
{
    for (; *text && key_count < 64; text++) {
        if (*text == 'n')
            keys[1] = -keys[1]; /* bug n */
        else if (*text == 'd')
            keys[0] += 1000; /* bug d */
        else
            keys[key_count] = 10 + key_count, key_count++;
    }
    assert(is_sorted());
}

/* Control characters, and the escape itself, become the escape and another byte. */
__attribute__((noinline)) static size_t escape(const char *text, char *out)
{
    size_t size = 0;
    for (; *text; text++) {
        if (*text == '\t' || *text == '\n' || *text == '%')
            out[size++] = '%';
        if (*text == '\t')
            out[size++] = 'T'; /* bug t */
        else if (*text == '\n')
            out[size++] = 'n';
        else
            out[size++] = *text;
    }
    return size;
}

__attribute__((noinline)) static void unescape(const char *in, size_t size, char *out)
{
    for (const char *end = in + size; in < end; in++) {
        if (*in != '%')
            *out++ = *in;
        else if (*++in == 'n')
            *out++ = '\r'; /* bug l */
        else
            *out++ = *in == 't' ? '\t' : *in;
    }
    *out = 0;
}

int main(void)
{
    static char input[128], escaped[256], restored[128];
    size_t size = fread(input, 1, sizeof input - 1, stdin);
    const char *text = input + 1;
    if (*input == 'Q')
        check_queue(text);
    if (*input == 'O')
        check_order(text);
    if (*input != 'M' && *input != 'S')
        return 0;
    unescape(escaped, escape(text, escaped), restored);
    if (*input == 'M')
        assert(!memcmp(text, restored, size - 1));
    else if (strcmp(restored, text))
        abort();
    return 0;
}
