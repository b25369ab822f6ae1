/* Objects, and a mark-and-sweep collector that runs at every 32nd allocation. */
#include <stdlib.h>
#include <string.h>

#include "script.h"

enum { PERIOD = 32 };

static struct object *objects;
static unsigned allocations;

static void mark(void *pointer);

static void mark_values(const struct value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i].type >= STRING)
            mark(values[i].object);
}

static void mark_table(const struct table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        mark(table->entries[i].key);
        mark_values(&table->entries[i].value, 1);
    }
    if (FIXED(5))
        mark(table->prototype);
}

static void mark_bound(const struct bound *bound)
{
    mark_values(&bound->function, 1);
    if (FIXED(6))
        mark_values(&bound->argument, 1);
}

static void mark(void *pointer)
{
    struct object *object = pointer;
    if (!object || object->marked)
        return;
    object->marked = true;
    if (object->type == ARRAY) {
        struct array *array = pointer;
        mark_values(array->items, array->count);
    } else if (object->type == SCOPE) {
        struct scope *scope = pointer;
        mark(scope->outer);
        mark_values(scope->slots, scope->count);
    } else if (object->type == TABLE) {
        mark_table(pointer);
    } else if (object->type == BOUND) {
        mark_bound(pointer);
    } else if (object->type == CLOSURE) {
        mark(((struct closure *)pointer)->scope);
    } else if (object->type == CURSOR) {
        mark(((struct cursor *)pointer)->array);
    }
}

static void object_free(struct object *object)
{
    if (object->type == ARRAY)
        free(((struct array *)object)->items);
    else if (object->type == TABLE)
        free(((struct table *)object)->entries);
    free(object);
}

static void sweep(void)
{
    for (struct object **link = &objects; *link;) {
        struct object *object = *link;
        if (object->marked) {
            object->marked = false;
            link = &object->next;
        } else {
            *link = object->next;
            object_free(object);
        }
    }
}

static void collect(void)
{
    mark(vm.constants);
    mark_values(vm.globals, vm.global_count);
    mark_values(vm.stack, vm.top);
    sweep();
}

void heap_free(void)
{
    sweep();
}

void *object_new(enum type type, size_t size)
{
    if (++allocations % PERIOD == 0)
        collect();
    struct object *object = calloc(1, size);
    object->type = type;
    object->next = objects;
    objects = object;
    return object;
}

struct string *string_new(const char *bytes, size_t length)
{
    struct string *string = object_new(STRING, sizeof *string + length + 1);
    string->length = length;
    memcpy(string->bytes, bytes, length);
    return string;
}

struct array *array_new(void)
{
    return object_new(ARRAY, sizeof(struct array));
}

void array_push(struct array *array, struct value value)
{
    if (array->count == array->capacity) {
        array->capacity = array->capacity ? 2 * array->capacity : 4;
        array->items = realloc(array->items, array->capacity * sizeof *array->items);
    }
    array->items[array->count++] = value;
}

static struct entry *find_own(const struct table *table, const struct string *key)
{
    for (size_t i = 0; i < table->count; i++)
        if (!strcmp(table->entries[i].key->bytes, key->bytes))
            return &table->entries[i];
    return NULL;
}

struct entry *table_find(const struct table *table, const struct string *key)
{
    struct entry *entry = NULL;
    for (; table && !entry; table = table->prototype)
        entry = find_own(table, key);
    return entry;
}

void table_set(struct table *table, struct string *key, struct value value)
{
    struct entry *entry = find_own(table, key);
    if (!entry) {
        if (table->count == table->capacity) {
            table->capacity = table->capacity ? 2 * table->capacity : 4;
            table->entries = realloc(table->entries, table->capacity * sizeof *entry);
        }
        entry = &table->entries[table->count++];
    }
    *entry = (struct entry){key, value};
}
