/* Runs the script that its argument names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

enum { MAX_DEPTH = 1000, MAX_SOURCE = 65536 };

struct machine vm;
static int depth;

static void execute(int start, struct scope *scope);

static _Noreturn void finish(int status)
{
    heap_free();
    free(vm.stack);
    exit(status);
}

void fail(const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    finish(1);
}

void push(struct value value)
{
    if (vm.top == vm.capacity) {
        vm.capacity = vm.capacity ? 2 * vm.capacity : 64;
        vm.stack = realloc(vm.stack, vm.capacity * sizeof *vm.stack);
    }
    vm.stack[vm.top++] = value;
}

static struct value call_closure(const struct closure *closure, int count)
{
    if (count > closure->parameters)
        fail("too many arguments");
    struct scope *scope =
        object_new(SCOPE, sizeof *scope + closure->parameters * sizeof(struct value));
    scope->outer = closure->scope;
    scope->count = closure->parameters;
    memcpy(scope->slots, &vm.stack[vm.top - count], count * sizeof(struct value));
    push(OBJECT_VALUE(SCOPE, scope));
    execute(closure->start, scope);
    return vm.stack[vm.top - 1];
}

/* A bound function's argument goes before the others. */
static void unbind(size_t base)
{
    const struct bound *bound = (struct bound *)vm.stack[base].object;
    push(NOTHING);
    memmove(&vm.stack[base + 1], &vm.stack[base], (vm.top - base - 1) * sizeof(struct value));
    vm.stack[base] = bound->function;
    vm.stack[base + 1] = bound->argument;
}

/* Replaces a function and its arguments, at the top of the stack, with its result. */
static void call(int count)
{
    size_t base = vm.top - count - 1;
    if (++depth > MAX_DEPTH)
        fail("calls are nested too deeply");
    for (; vm.stack[base].type == BOUND; count++)
        unbind(base);
    struct value function = vm.stack[base], result;
    if (function.type == CLOSURE)
        result = call_closure((struct closure *)function.object, count);
    else if (function.type == BUILTIN && function.builtin->arity == count)
        result = function.builtin->call(&vm.stack[base + 1]);
    else
        fail("not a function of that many arguments");
    vm.stack[base] = result;
    vm.top = base + 1;
    depth--;
}

struct value apply(const struct value *function, const struct value *argument)
{
    struct value callee = *function, passed = *argument;
    push(callee);
    push(passed);
    call(1);
    return vm.stack[--vm.top];
}

static struct value *local(struct scope *scope, const struct instruction *instruction)
{
    for (int i = 0; i < instruction->b; i++)
        scope = scope->outer;
    return &scope->slots[instruction->a];
}

static struct value closure_new(const struct instruction *instruction, struct scope *scope)
{
    struct closure *closure = object_new(CLOSURE, sizeof *closure);
    closure->start = instruction->a;
    closure->parameters = instruction->b;
    closure->scope = scope;
    return OBJECT_VALUE(CLOSURE, closure);
}

static bool is_true(struct value value)
{
    return value.type == NUMBER ? value.number != 0 : value.type != NIL;
}

static void execute(int start, struct scope *scope)
{
    for (int counter = start;;) {
        const struct instruction *now = &vm.code[counter++];
        switch (now->operation) {
        case PUSH_NIL:
            push(NOTHING);
            break;
        case PUSH_NUMBER:
            push(NUMBER_VALUE(now->a));
            break;
        case PUSH_CONSTANT:
            push(vm.constants->items[now->a]);
            break;
        case PUSH_CLOSURE:
            push(closure_new(now, scope));
            break;
        case GET_GLOBAL:
            push(vm.globals[now->a]);
            break;
        case SET_GLOBAL:
            vm.globals[now->a] = vm.stack[vm.top - 1];
            break;
        case GET_LOCAL:
            push(*local(scope, now));
            break;
        case SET_LOCAL:
            *local(scope, now) = vm.stack[vm.top - 1];
            break;
        case DROP:
            vm.top--;
            break;
        case JUMP:
            counter = now->a;
            break;
        case JUMP_UNLESS:
            if (!is_true(vm.stack[--vm.top]))
                counter = now->a;
            break;
        case CALL:
            call(now->a);
            break;
        case RETURN:
            return;
        }
    }
}

#if FIXES
unsigned fixes;

/* FIX=B03,B07 turns those two on. */
__attribute__((constructor)) static void read_fixes(void)
{
    for (const char *at = getenv("FIX"); at && (at = strchr(at, 'B')); at++)
        fixes |= 1U << atoi(at + 1);
}
#endif

int main(int argc, char **argv)
{
    static char source[MAX_SOURCE];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        fail("give one script that can be read");
    source[fread(source, 1, sizeof source - 1, file)] = '\0';
    fclose(file);
    compile(source);
    execute(0, NULL);
    finish(0);
}
