/* A tiny scripting language with planted bugs. Each FIXED(N) guards the fix of bug N. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#if FIXES
extern unsigned fixes;
#define FIXED(bug) (fixes >> (bug)&1)
#else
#define FIXED(bug) 0
#endif

/* Those from STRING on are objects, which the collector owns. */
enum type { NIL, NUMBER, BUILTIN, STRING, ARRAY, TABLE, CLOSURE, SCOPE, BOUND, CURSOR };

struct value {
    enum type type;
    union {
        long number;
        const struct builtin *builtin;
        struct object *object;
    };
};

struct object {
    struct object *next;
    enum type type;
    bool marked;
};

struct string {
    struct object header;
    size_t length;
    char bytes[];
};

struct array {
    struct object header;
    size_t count, capacity;
    struct value *items;
};

struct entry {
    struct string *key;
    struct value value;
};

struct table {
    struct object header;
    struct entry *entries;
    size_t count, capacity;
    struct table *prototype;
};

struct scope {
    struct object header;
    struct scope *outer;
    int count;
    struct value slots[];
};

struct closure {
    struct object header;
    int start, parameters;
    struct scope *scope;
};

struct bound {
    struct object header;
    struct value function, argument;
};

struct cursor {
    struct object header;
    struct array *array;
    size_t position;
};

/* `arguments` lies in the stack, so it is valid only until the next push. */
struct builtin {
    const char *name;
    int arity;
    struct value (*call)(struct value *arguments);
};

enum operation {
    PUSH_NIL,
    PUSH_NUMBER,
    PUSH_CONSTANT,
    PUSH_CLOSURE,
    GET_GLOBAL,
    SET_GLOBAL,
    GET_LOCAL,
    SET_LOCAL,
    DROP,
    JUMP,
    JUMP_UNLESS,
    CALL,
    RETURN
};

struct instruction {
    enum operation operation;
    int a, b;
};

enum { MAX_CODE = 8192, MAX_GLOBALS = 256 };

/* The stack, the globals and the constants are the collector's roots. */
struct machine {
    struct instruction code[MAX_CODE];
    struct value globals[MAX_GLOBALS];
    int global_count;
    struct array *constants;
    struct value *stack;
    size_t top, capacity;
};

extern struct machine vm;
extern const struct builtin builtins[]; /* ends with one that has no name */

#define NOTHING ((struct value){.type = NIL})
#define NUMBER_VALUE(n) ((struct value){.type = NUMBER, .number = (n)})
#define OBJECT_VALUE(kind, pointer) \
    ((struct value){.type = (kind), .object = (struct object *)(pointer)})

/* heap.c. Each function that makes an object may collect first. */
void *object_new(enum type type, size_t size);
struct string *string_new(const char *bytes, size_t length);
struct array *array_new(void);
void array_push(struct array *array, struct value value);
struct entry *table_find(const struct table *table, const struct string *key);
void table_set(struct table *table, struct string *key, struct value value);
void heap_free(void);

/* compile.c. The program starts at instruction 0. */
void compile(const char *source);

/* machine.c */
_Noreturn void fail(const char *message);
void push(struct value value);
struct value apply(const struct value *function, const struct value *argument);
