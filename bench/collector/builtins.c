/* The built-in functions. One keeps an object alive by pushing it; its caller drops what it pushed.
 */
#include <stdio.h>
#include <string.h>

#include "script.h"

enum { MAX_TEXT = 4096 };

struct text {
    char bytes[MAX_TEXT];
    size_t length;
};

static long number_of(struct value value)
{
    if (value.type != NUMBER)
        fail("not a number");
    return value.number;
}

static void *object_of(struct value value, enum type type)
{
    if (value.type != type)
        fail("an argument has the wrong type");
    return value.object;
}

static struct string *to_string(struct value value)
{
    char digits[24];
    if (value.type == STRING)
        return (struct string *)value.object;
    return string_new(digits, snprintf(digits, sizeof digits, "%ld", number_of(value)));
}

static void append(struct text *text, const struct string *string)
{
    if (string->length > MAX_TEXT - text->length)
        fail("the string is too long");
    memcpy(text->bytes + text->length, string->bytes, string->length);
    text->length += string->length;
}

static struct value add(struct value *arguments)
{
    return NUMBER_VALUE(number_of(arguments[0]) + number_of(arguments[1]));
}

static struct value subtract(struct value *arguments)
{
    return NUMBER_VALUE(number_of(arguments[0]) - number_of(arguments[1]));
}

static struct value modulo(struct value *arguments)
{
    if (number_of(arguments[1]) <= 0)
        fail("the modulus is not positive");
    return NUMBER_VALUE(number_of(arguments[0]) % number_of(arguments[1]));
}

static struct value less(struct value *arguments)
{
    return NUMBER_VALUE(number_of(arguments[0]) < number_of(arguments[1]));
}

static struct value print(struct value *arguments)
{
    puts(to_string(arguments[0])->bytes);
    return NOTHING;
}

static struct value length(struct value *arguments)
{
    if (arguments[0].type == ARRAY)
        return NUMBER_VALUE(((struct array *)arguments[0].object)->count);
    if (arguments[0].type == TABLE)
        return NUMBER_VALUE(((struct table *)arguments[0].object)->count);
    return NUMBER_VALUE(to_string(arguments[0])->length);
}

static struct value concat(struct value *arguments)
{
    struct text text;
    text.length = 0;
    append(&text, to_string(arguments[0]));
    append(&text, to_string(arguments[1]));
    return OBJECT_VALUE(STRING, string_new(text.bytes, text.length));
}

static struct value split(struct value *arguments)
{
    const struct string *whole = object_of(arguments[0], STRING);
    const struct string *separators = object_of(arguments[1], STRING);
    struct array *pieces = array_new();
    if (FIXED(1))
        push(OBJECT_VALUE(ARRAY, pieces));
    for (size_t at = 0; at < whole->length;) {
        size_t size = strcspn(whole->bytes + at, separators->bytes);
        array_push(pieces, OBJECT_VALUE(STRING, string_new(whole->bytes + at, size)));
        at += size + 1;
    }
    return OBJECT_VALUE(ARRAY, pieces);
}

static struct value join(struct value *arguments)
{
    const struct array *array = object_of(arguments[0], ARRAY);
    struct string *separator = to_string(arguments[1]);
    if (FIXED(3))
        push(OBJECT_VALUE(STRING, separator));
    struct text text;
    text.length = 0;
    for (size_t i = 0; i < array->count; i++) {
        if (i)
            append(&text, separator);
        append(&text, to_string(array->items[i]));
    }
    return OBJECT_VALUE(STRING, string_new(text.bytes, text.length));
}

static struct value range(struct value *arguments)
{
    struct array *array = array_new();
    for (long i = 0; i < number_of(arguments[0]); i++)
        array_push(array, NUMBER_VALUE(i));
    return OBJECT_VALUE(ARRAY, array);
}

static struct value push_item(struct value *arguments)
{
    array_push(object_of(arguments[0], ARRAY), arguments[1]);
    return arguments[0];
}

static struct value *item(const struct array *array, struct value index)
{
    if ((size_t)number_of(index) >= array->count)
        fail("the index is out of range");
    return &array->items[index.number];
}

static struct value get(struct value *arguments)
{
    if (arguments[0].type == ARRAY)
        return *item(object_of(arguments[0], ARRAY), arguments[1]);
    const struct entry *entry = table_find(object_of(arguments[0], TABLE), to_string(arguments[1]));
    return entry ? entry->value : NOTHING;
}

static struct value put(struct value *arguments)
{
    if (arguments[0].type == ARRAY)
        *item(object_of(arguments[0], ARRAY), arguments[1]) = arguments[2];
    else
        table_set(object_of(arguments[0], TABLE), to_string(arguments[1]), arguments[2]);
    return arguments[0];
}

static struct value map(struct value *arguments)
{
    const struct array *array = object_of(arguments[0], ARRAY);
    struct value function = arguments[1];
    struct array *results = array_new();
    if (FIXED(2))
        push(OBJECT_VALUE(ARRAY, results));
    for (size_t i = 0; i < array->count; i++)
        array_push(results, apply(&function, &array->items[i]));
    return OBJECT_VALUE(ARRAY, results);
}

static struct value each(struct value *arguments)
{
    const struct array *array = object_of(arguments[0], ARRAY);
    struct value function = arguments[1];
    const struct value *items = array->items;
    for (size_t i = 0, count = array->count; i < count; i++) {
        if (FIXED(8))
            items = array->items;
        apply(&function, &items[i]);
    }
    return NOTHING;
}

static struct value times(struct value *arguments)
{
    size_t base = arguments - vm.stack;
    for (long i = 0, count = number_of(arguments[0]); i < count; i++) {
        if (FIXED(7))
            arguments = vm.stack + base;
        apply(&arguments[1], &NUMBER_VALUE(i));
    }
    return NOTHING;
}

/* An array of [label, item], where the label is the index as a string. */
static struct value enumerate(struct value *arguments)
{
    const struct array *array = object_of(arguments[0], ARRAY);
    struct array *pairs = array_new();
    push(OBJECT_VALUE(ARRAY, pairs));
    for (size_t i = 0; i < array->count; i++) {
        struct value label = OBJECT_VALUE(STRING, to_string(NUMBER_VALUE(i)));
        if (FIXED(4))
            push(label);
        struct array *pair = array_new();
        array_push(pair, label);
        array_push(pair, array->items[i]);
        array_push(pairs, OBJECT_VALUE(ARRAY, pair));
    }
    return OBJECT_VALUE(ARRAY, pairs);
}

static struct value table_new(struct value *arguments)
{
    (void)arguments;
    return OBJECT_VALUE(TABLE, object_new(TABLE, sizeof(struct table)));
}

/* A new table that looks in another for the keys that it lacks. */
static struct value inherit(struct value *arguments)
{
    if (arguments[0].type < STRING || (FIXED(10) && arguments[0].type != TABLE))
        fail("a prototype must be a table");
    struct table *table = object_new(TABLE, sizeof *table);
    table->prototype = (struct table *)arguments[0].object;
    return OBJECT_VALUE(TABLE, table);
}

static struct value has(struct value *arguments)
{
    return NUMBER_VALUE(table_find(object_of(arguments[0], TABLE), to_string(arguments[1])) !=
                        NULL);
}

/* Calls a table's method, with the table as its argument. */
static struct value send(struct value *arguments)
{
    const struct entry *method =
        table_find(object_of(arguments[0], TABLE), to_string(arguments[1]));
    if (FIXED(11) && !method)
        fail("no such method");
    return apply(&method->value, &arguments[0]);
}

static struct value bind(struct value *arguments)
{
    struct bound *bound = object_new(BOUND, sizeof *bound);
    bound->function = arguments[0];
    bound->argument = arguments[1];
    return OBJECT_VALUE(BOUND, bound);
}

/* Arrays never shrink, so a position that was in range stays so. */
static struct value cursor_new(struct value *arguments)
{
    struct array *array = object_of(arguments[0], ARRAY);
    if (!array->count)
        fail("the array is empty");
    struct cursor *cursor = object_new(CURSOR, sizeof *cursor);
    cursor->array = array;
    return OBJECT_VALUE(CURSOR, cursor);
}

static struct value seek(struct value *arguments)
{
    struct cursor *cursor = object_of(arguments[0], CURSOR);
    size_t position = number_of(arguments[1]);
    if (FIXED(9) && position >= cursor->array->count)
        fail("the position is out of range");
    cursor->position = position;
    return arguments[0];
}

static struct value peek(struct value *arguments)
{
    const struct cursor *cursor = object_of(arguments[0], CURSOR);
    return cursor->array->items[cursor->position];
}

static struct value poke(struct value *arguments)
{
    const struct cursor *cursor = object_of(arguments[0], CURSOR);
    cursor->array->items[cursor->position] = arguments[1];
    return arguments[0];
}

static struct value visit(struct value *arguments)
{
    const struct cursor *cursor = object_of(arguments[0], CURSOR);
    return apply(&arguments[1], &cursor->array->items[cursor->position]);
}

const struct builtin builtins[] = {
    {"+", 2, add},
    {"-", 2, subtract},
    {"%", 2, modulo},
    {"<", 2, less},
    {"print", 1, print},
    {"length", 1, length},
    {"concat", 2, concat},
    {"split", 2, split},
    {"join", 2, join},
    {"range", 1, range},
    {"push", 2, push_item},
    {"get", 2, get},
    {"put", 3, put},
    {"map", 2, map},
    {"each", 2, each},
    {"times", 2, times},
    {"enumerate", 1, enumerate},
    {"table", 0, table_new},
    {"inherit", 1, inherit},
    {"has", 2, has},
    {"send", 2, send},
    {"bind", 2, bind},
    {"cursor", 1, cursor_new},
    {"seek", 2, seek},
    {"peek", 1, peek},
    {"poke", 2, poke},
    {"visit", 2, visit},
    {NULL, 0, NULL},
};
