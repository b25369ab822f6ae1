#include "binary/expressions.h"

#include "arch/x86_64/effect.h"
#include "base/text.h"

#include <ctype.h>
#include <dwarf.h>
#include <stdio.h>

enum { MOST_EXPRESSIONS = 300, MOST_NESTING = 4 };

struct lister {
    struct scope *scope;
    uint64_t address;
    struct mentions mentions;
    expressions_t *expressions;
};

/* As a whole name that is no other's member, and followed by `after`. */
static bool names(const char *text, const char *name, const char *after)
{
    size_t length = strlen(name);
    for (const char *at = text; (at = strstr(at, name)); at++)
        if ((at == text || !(text_is_name_part(at[-1]) || at[-1] == '.' || at[-1] == '>')) &&
            !text_is_name_part(at[length]) && !strncmp(at + length, after, strlen(after)))
            return true;
    return false;
}

static bool is_record(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool is_public(Dwarf_Die *record, Dwarf_Die *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Word access = dwarf_tag(record) == DW_TAG_class_type ? 0 : DW_ACCESS_public;
    dwarf_formudata(dwarf_attr(member, DW_AT_accessibility, &attribute), &access);
    return access == DW_ACCESS_public;
}

static void add_object(struct lister *lister, struct expression expression, Dwarf_Die *type,
                       int nesting);

/* `whole` has the record's address. The members of `this` need no prefix. */
static void add_members(struct lister *lister, const struct expression *whole,
                        const char *separator, Dwarf_Die *record, int nesting)
{
    bool is_own = !strcmp(whole->text, "this");
    Dwarf_Die member, type;
    Dwarf_Attribute attribute;
    Dwarf_Word start;
    die_each (&member, record) {
        struct expression part = *whole;
        if (nesting == MOST_NESTING || dwarf_tag(&member) != DW_TAG_member ||
            !dwarf_diename(&member) || dwarf_hasattr(&member, DW_AT_artificial) ||
            dwarf_hasattr(&member, DW_AT_bit_size) || !(is_own || is_public(record, &member)) ||
            dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &start) ||
            !die_type(&member, &type) ||
            snprintf(part.text, TERM_SIZE, "%s%s%s", is_own ? "" : whole->text,
                     is_own ? "" : separator, dwarf_diename(&member)) >= TERM_SIZE ||
            (is_own && scope_declared_at(lister->scope, part.text)))
            continue;
        part.route.offsets[part.route.loads] += (int64_t)start;
        add_object(lister, part, &type, nesting + 1);
    }
}

/* The expression's route leads to the value itself. */
static void add_value(struct lister *lister, struct expression expression, Dwarf_Die *type,
                      int nesting)
{
    Dwarf_Die target;
    int tag = dwarf_tag(type);
    bool has_target = die_type(type, &target);
    expression.route.size = sizeof(uint64_t);
    if (tag == DW_TAG_reference_type && has_target &&
        names(lister->mentions.line, expression.text, ""))
        return add_object(lister, expression, &target, nesting);
    if (die_is_integer(type)) {
        expression.route.size = die_size(type);
        expression.route.is_signed = die_is_signed(type);
        vec_append(lister->expressions, &expression, 1);
    }
    if (tag != DW_TAG_pointer_type)
        return;
    if (has_target && is_record(&target) &&
        (!strcmp(expression.text, "this") || names(lister->mentions.line, expression.text, "->")))
        add_members(lister, &expression, "->", &target, nesting);
    expression.element_size = has_target ? MAX(die_size(&target), 1) : 1;
    vec_append(lister->expressions, &expression, 1);
}

/* The expression's route leads to the object's address. */
static void add_object(struct lister *lister, struct expression expression, Dwarf_Die *type,
                       int nesting)
{
    Dwarf_Die element;
    if (lister->expressions->count >= MOST_EXPRESSIONS)
        return;
    if (is_record(type)) {
        add_members(lister, &expression, ".", type, nesting);
    } else if (dwarf_tag(type) == DW_TAG_array_type && die_type(type, &element)) {
        expression.route.size = sizeof(uint64_t);
        expression.element_size = MAX(die_size(&element), 1);
        expression.array_size = die_size(type);
        vec_append(lister->expressions, &expression, 1);
    } else if (expression.route.loads++ < ROUTE_LOADS) {
        add_value(lister, expression, type, nesting);
    }
}

static void add_variable(struct lister *lister, Dwarf_Die *variable)
{
    struct expression expression = {0};
    Dwarf_Die type;
    bool is_value;
    if (die_type(variable, &type) &&
        snprintf(expression.text, TERM_SIZE, "%s", dwarf_diename(variable)) < TERM_SIZE &&
        scope_find_route(lister->scope, lister->address, variable, &expression.route, &is_value))
        (is_value ? add_value : add_object)(lister, expression, &type, 0);
}

/* An inner variable hides an outer one of its name. */
static bool is_hidden(struct scope *scope, Dwarf_Die *variable, bool is_global)
{
    int line = 0;
    if (!is_global)
        dwarf_decl_line(variable, &line);
    return scope_declared_at(scope, dwarf_diename(variable)) != line;
}

void expressions_list(struct scope *scope, uint64_t address, struct mentions mentions,
                      expressions_t *ret)
{
    struct lister lister = {scope, address, mentions, ret};
    Dwarf_Die variable;
    for (int i = scope->count; i-- > 0; i = i == scope->function ? 1 : i)
        die_each (&variable, &scope->dies[i])
            if (die_is_variable(&variable) &&
                (!strcmp(dwarf_diename(&variable), "this") ||
                 (names(mentions.function, dwarf_diename(&variable), "") &&
                  !is_hidden(scope, &variable, !i))))
                add_variable(&lister, &variable);
}
