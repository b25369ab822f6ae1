/* Copies what libclang knows of a function into plain nodes. */
#include "fix/syntax.h"

#include "fix/parsed_file.h"

#include <ctype.h>

enum { VAR_DECL = 9, PARM_DECL = 10, IMPLICIT = 100 };

/* The numbers are libclang's CXCursorKind. */
static enum node_kind kind_of(int kind)
{
    static const uint8_t kinds[] = {
        [8] = NODE_FUNCTION,  [9] = NODE_VARIABLE,      [10] = NODE_VARIABLE, [21] = NODE_FUNCTION,
        [24] = NODE_FUNCTION, [25] = NODE_FUNCTION,     [26] = NODE_FUNCTION, [30] = NODE_FUNCTION,
        [101] = NODE_NAME,    [102] = NODE_MEMBER,      [103] = NODE_CALL,    [106] = NODE_NUMBER,
        [109] = NODE_STRING,  [111] = NODE_WRAPPER,     [112] = NODE_UNARY,   [113] = NODE_INDEX,
        [114] = NODE_BINARY,  [115] = NODE_BINARY,      [116] = NODE_CHOICE,  [117] = NODE_WRAPPER,
        [124] = NODE_WRAPPER, [126] = NODE_WRAPPER,     [127] = NODE_WRAPPER, [128] = NODE_WRAPPER,
        [133] = NODE_THROW,   [134] = NODE_NEW,         [135] = NODE_DELETE,  [136] = NODE_SIZEOF,
        [201] = NODE_LABEL,   [202] = NODE_BLOCK,       [203] = NODE_LABEL,   [204] = NODE_LABEL,
        [205] = NODE_IF,      [206] = NODE_SWITCH,      [207] = NODE_LOOP,    [208] = NODE_DO,
        [209] = NODE_LOOP,    [210] = NODE_GOTO,        [213] = NODE_BREAK,   [214] = NODE_RETURN,
        [225] = NODE_LOOP,    [231] = NODE_DECLARATIONS};
    return (size_t)kind < COUNT_OF(kinds) ? kinds[kind] : NODE_OTHER;
}

static int64_t size_of(struct clang_type type)
{
    return type.kind ? MAX(clang.Type_getSizeOf(type), 0) : 0;
}

/* The numbers are its CXTypeKind. */
static struct type type_of(struct clang_type declared)
{
    static const uint8_t kinds[] = {
        [2] = TYPE_VOID,           [3] = TYPE_BOOL,      [4 ... 12] = TYPE_UNSIGNED,
        [13 ... 19] = TYPE_SIGNED, [101] = TYPE_POINTER, [105] = TYPE_RECORD,
        [106] = TYPE_SIGNED,       [112] = TYPE_ARRAY,   [114 ... 115] = TYPE_ARRAY};
    struct clang_type real = clang.getCanonicalType(declared);
    struct type type = {(size_t)real.kind < COUNT_OF(kinds) ? kinds[real.kind] : TYPE_OTHER,
                        .clang = declared};
    type.size = type.kind > TYPE_VOID ? size_of(real) : 0;
    if (type.kind == TYPE_POINTER || type.kind == TYPE_ARRAY)
        type.element_size = size_of(
            (type.kind == TYPE_ARRAY ? clang.getArrayElementType : clang.getPointeeType)(real));
    return type;
}

char *syntax_type_name(struct type type)
{
    return libclang_text(clang.getTypeSpelling(type.clang));
}

struct builder {
    const struct parsed_file *file;
    struct function *function;
    struct node *parent;
};

/* 0 in another file. */
static size_t offset_of(const struct parsed_file *file, struct clang_location location,
                        bool expands)
{
    void *holder;
    unsigned offset;
    (expands ? clang.getExpansionLocation : clang.getFileLocation)(location, &holder, NULL, NULL,
                                                                   &offset);
    return holder && clang.File_isEqual(holder, file->handle) ? MIN(offset, file->size) : 0;
}

static size_t find_declaration(const struct parsed_file *file, struct clang_cursor cursor)
{
    struct clang_cursor declaration = clang.getCursorReferenced(cursor);
    return (declaration.kind == VAR_DECL || declaration.kind == PARM_DECL) &&
                   kind_of(clang.getCursorSemanticParent(declaration).kind) == NODE_FUNCTION
               ? offset_of(file, clang.getCursorLocation(declaration), true)
               : 0;
}

static bool is_balanced(const char *text, size_t size)
{
    int open = 0;
    for (size_t i = 0; i < size && open >= 0; i++)
        open += (text[i] == '(' || text[i] == '[') - (text[i] == ')' || text[i] == ']');
    return !open;
}

/* The punctuation between two offsets, which libclang does not give for an operator. */
static char *sign_between(const char *text, size_t start, size_t end)
{
    while (start < end && isspace((uint8_t)text[start]))
        start++;
    while (start < end && isspace((uint8_t)text[end - 1]))
        end--;
    return xmemdup(
        text + start,
        start < end && strspn(text + start, "+-*/%&|^<>=!~,") >= end - start ? end - start : 0);
}

static void name_operator(const char *text, struct node *node)
{
    if (!node->children.count || (node->kind != NODE_UNARY && node->kind != NODE_BINARY))
        return;
    const struct node *first = node->children.items[0], *last = *vec_last(&node->children);
    free(node->name);
    node->name = node->kind == NODE_BINARY    ? sign_between(text, first->end, last->start)
                 : first->start > node->start ? sign_between(text, node->start, first->start)
                                              : sign_between(text, first->end, node->end);
}

static int add_node(struct clang_cursor cursor, struct clang_cursor outer, void *context)
{
    enum { FIRST_REFERENCE = 40, LAST_REFERENCE = 50, FIRST_ATTRIBUTE = 400 };
    struct builder builder = *(struct builder *)context;
    if (cursor.kind == IMPLICIT)
        return CLANG_ENTER;
    if ((cursor.kind >= FIRST_REFERENCE && cursor.kind <= LAST_REFERENCE) ||
        cursor.kind >= FIRST_ATTRIBUTE)
        return CLANG_NEXT;
    struct clang_range extent = clang.getCursorExtent(cursor);
    struct node *node = xcalloc(1, sizeof *node), *parent = builder.parent;
    *node = (struct node){kind_of(cursor.kind),
                          libclang_text(clang.getCursorSpelling(cursor)),
                          .start = offset_of(builder.file, clang.getRangeStart(extent), false),
                          .end = offset_of(builder.file, clang.getRangeEnd(extent), false),
                          .parent = parent,
                          .number = builder.function->nodes.count};
    node->type = type_of(
        (node->kind == NODE_FUNCTION ? clang.getCursorResultType : clang.getCursorType)(cursor));
    node->is_in_argument =
        node->start != offset_of(builder.file, clang.getRangeStart(extent), true);
    node->is_spelled = node->start < node->end &&
                       (!parent || node->start != parent->start || node->end != parent->end) &&
                       is_balanced(builder.file->text + node->start, node->end - node->start);
    if (node->kind == NODE_NAME || node->kind == NODE_VARIABLE)
        node->declared_at = find_declaration(builder.file, cursor);
    vec_push(&builder.function->nodes, node);
    if (parent)
        vec_push(&parent->children, node);
    builder.parent = node;
    clang.visitChildren(cursor, add_node, &builder);
    if (node->kind == NODE_MEMBER)
        node->holder = type_of(
            clang.getCursorType(clang.getCursorSemanticParent(clang.getCursorReferenced(cursor))));
    node->next = builder.function->nodes.count;
    name_operator(builder.file->text, node);
    return CLANG_NEXT;
}

struct search {
    const struct parsed_file *file;
    size_t offset;
    struct function *found;
};

static int visit_declaration(struct clang_cursor cursor, struct clang_cursor outer, void *context)
{
    struct search *search = context;
    struct clang_range extent = clang.getCursorExtent(cursor);
    size_t start = offset_of(search->file, clang.getRangeStart(extent), true),
           end = offset_of(search->file, clang.getRangeEnd(extent), true);
    if (start > search->offset || end < search->offset)
        return CLANG_NEXT;
    if (kind_of(cursor.kind) != NODE_FUNCTION)
        return CLANG_ENTER;
    search->found = xcalloc(1, sizeof *search->found);
    *search->found = (struct function){search->file->name, search->file->text};
    add_node(cursor, outer, &(struct builder){search->file, search->found});
    search->found->root = search->found->nodes.count ? search->found->nodes.items[0] : NULL;
    return CLANG_STOP;
}

struct function *syntax_read_function(const struct parsed_file *file, size_t offset)
{
    struct search search = {file, offset};
    clang.visitChildren(clang.getTranslationUnitCursor(file->unit), visit_declaration, &search);
    return search.found;
}

void syntax_destroy_function(struct function *function)
{
    vec_each (node, &function->nodes) {
        free((*node)->name);
        vec_free(&(*node)->children);
        free(*node);
    }
    vec_free(&function->nodes);
    free(function);
}

struct sibling_search {
    fields_t *fields;
    bool is_own;
};

static int add_field(struct clang_cursor cursor, void *context)
{
    const struct sibling_search *search = context;
    if (search->is_own || clang.getCXXAccessSpecifier(cursor) <= CLANG_PUBLIC)
        vec_push(search->fields, {libclang_text(clang.getCursorSpelling(cursor)),
                                  type_of(clang.getCursorType(cursor))});
    return CLANG_NEXT;
}

void syntax_list_siblings(const struct node *member, fields_t *ret)
{
    if (member->holder.kind == TYPE_RECORD)
        clang.Type_visitFields(clang.getCanonicalType(member->holder.clang), add_field,
                               &(struct sibling_search){ret, !member->children.count});
}

void fields_free(fields_t *fields)
{
    vec_each (field, fields)
        free(field->name);
    vec_free(fields);
}
