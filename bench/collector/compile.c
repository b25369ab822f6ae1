/* From source to bytecode, in one pass. An expression is a number, a "string", a name,
 * (set NAME E), (if E E E), (while E E...), (do E...), (fn (NAME...) E...) or a call, (E E...). */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

enum { MAX_PARAMETERS = 8, MAX_NESTING = 100 };

struct name {
    const char *start;
    size_t length;
};

struct function {
    const struct function *outer;
    struct name parameters[MAX_PARAMETERS];
    int count;
};

static const char *next;
static int code_count, nesting;
static struct name global_names[MAX_GLOBALS];

static void expression(const struct function *function);

static int emit(enum operation operation, int a, int b)
{
    if (code_count == MAX_CODE)
        fail("the program is too long");
    vm.code[code_count] = (struct instruction){operation, a, b};
    return code_count++;
}

static char peek(void)
{
    while (isspace((unsigned char)*next))
        next++;
    return *next;
}

static bool take(char wanted)
{
    if (peek() != wanted)
        return false;
    next++;
    return true;
}

static void expect(char wanted)
{
    if (!take(wanted))
        fail("a bracket or a quote is missing");
}

static bool take_keyword(const char *word)
{
    size_t length = strlen(word);
    if (peek() != *word || strncmp(next, word, length) != 0 || next[length] != ' ')
        return false;
    next += length;
    return true;
}

static struct name take_name(void)
{
    peek();
    struct name name = {next, strcspn(next, "()\" \t\n")};
    if (!name.length)
        fail("a name is missing");
    next += name.length;
    return name;
}

static int index_of(struct name name, const struct name *names, int count)
{
    for (int i = 0; i < count; i++)
        if (names[i].length == name.length && !memcmp(names[i].start, name.start, name.length))
            return i;
    return -1;
}

static int global(struct name name)
{
    int index = index_of(name, global_names, vm.global_count);
    if (index >= 0)
        return index;
    if (vm.global_count == MAX_GLOBALS)
        fail("too many globals");
    global_names[vm.global_count] = name;
    return vm.global_count++;
}

static void variable(const struct function *function, struct name name, bool sets)
{
    for (int depth = 0; function; function = function->outer, depth++) {
        int index = index_of(name, function->parameters, function->count);
        if (index >= 0) {
            emit(sets ? SET_LOCAL : GET_LOCAL, index, depth);
            return;
        }
    }
    emit(sets ? SET_GLOBAL : GET_GLOBAL, global(name), 0);
}

/* Leaves the value of the last expression before `end`. */
static void sequence(const struct function *function, char end)
{
    emit(PUSH_NIL, 0, 0);
    while (peek() != end) {
        emit(DROP, 0, 0);
        expression(function);
    }
}

static void conditional(const struct function *function)
{
    expression(function);
    int to_else = emit(JUMP_UNLESS, 0, 0);
    expression(function);
    int to_end = emit(JUMP, 0, 0);
    vm.code[to_else].a = code_count;
    expression(function);
    vm.code[to_end].a = code_count;
}

static void loop(const struct function *function)
{
    int start = code_count;
    expression(function);
    int to_end = emit(JUMP_UNLESS, 0, 0);
    sequence(function, ')');
    emit(DROP, 0, 0);
    emit(JUMP, start, 0);
    vm.code[to_end].a = emit(PUSH_NIL, 0, 0);
}

static void lambda(const struct function *outer)
{
    struct function function = {.outer = outer};
    expect('(');
    while (!take(')')) {
        if (function.count == MAX_PARAMETERS)
            fail("too many parameters");
        function.parameters[function.count++] = take_name();
    }
    int over = emit(JUMP, 0, 0);
    sequence(&function, ')');
    emit(RETURN, 0, 0);
    vm.code[over].a = emit(PUSH_CLOSURE, over + 1, function.count);
}

static void form(const struct function *function)
{
    if (take_keyword("set")) {
        struct name name = take_name();
        expression(function);
        variable(function, name, true);
    } else if (take_keyword("if")) {
        conditional(function);
    } else if (take_keyword("while")) {
        loop(function);
    } else if (take_keyword("do")) {
        sequence(function, ')');
    } else if (take_keyword("fn")) {
        lambda(function);
    } else {
        int count = 0;
        for (expression(function); peek() != ')'; count++)
            expression(function);
        emit(CALL, count, 0);
    }
    expect(')');
}

static void expression(const struct function *function)
{
    if (++nesting > MAX_NESTING)
        fail("nested too deeply");
    if (take('(')) {
        form(function);
    } else if (take('"')) {
        size_t length = strcspn(next, "\"");
        emit(PUSH_CONSTANT, (int)vm.constants->count, 0);
        array_push(vm.constants, OBJECT_VALUE(STRING, string_new(next, length)));
        next += length;
        expect('"');
    } else if (isdigit((unsigned char)peek())) {
        char *end;
        emit(PUSH_NUMBER, (int)strtol(next, &end, 10), 0);
        next = end;
    } else {
        variable(function, take_name(), false);
    }
    nesting--;
}

void compile(const char *source)
{
    vm.constants = array_new();
    for (const struct builtin *each = builtins; each->name; each++)
        vm.globals[global((struct name){each->name, strlen(each->name)})] =
            (struct value){.type = BUILTIN, .builtin = each};
    next = source;
    sequence(NULL, '\0');
    emit(RETURN, 0, 0);
}
