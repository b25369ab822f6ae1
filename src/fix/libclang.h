/* The part of libclang's stable C interface that igor uses. The library is large, so it is loaded
 * only when a source is parsed, and building igor needs none of its files. */
#pragma once

#include "base/error.h"

struct clang_cursor {
    int kind, extra;
    const void *data[3];
};

struct clang_type {
    int kind;
    void *data[2];
};

struct clang_string {
    const void *data;
    unsigned flags;
};

struct clang_location {
    const void *data[2];
    unsigned number;
};

struct clang_range {
    const void *data[2];
    unsigned start, end;
};

enum { CLANG_STOP, CLANG_NEXT, CLANG_ENTER }; /* what a visitor returns */
enum { CLANG_KEEP_GOING = 0x200, CLANG_PUBLIC = 1 };

typedef int clang_visitor(struct clang_cursor cursor, struct clang_cursor parent, void *context);
typedef int clang_field_visitor(struct clang_cursor field, void *context);

/* Each result, name without "clang_", and parameters. */
#define CLANG_FUNCTIONS(each) \
    each(void *, createIndex, \
         (int, int)) each(void *, parseTranslationUnit, \
                          (void *, const char *, const char *const *, int, void *, unsigned, \
                           unsigned)) each(void, disposeTranslationUnit, \
                                           (void *)) each(void *, getFile, (void *, const char *)) \
        each(int, File_isEqual, (void *, void *)) each(struct clang_cursor, \
                                                       getTranslationUnitCursor, (void *)) \
            each(unsigned, visitChildren, (struct clang_cursor, clang_visitor *, void *)) each( \
                unsigned, isCursorDefinition, (struct clang_cursor)) each(struct clang_cursor, \
                                                                          getCursorReferenced, \
                                                                          (struct clang_cursor)) \
                each(struct clang_cursor, getCursorSemanticParent, (struct clang_cursor)) each( \
                    struct clang_string, getCursorSpelling, \
                    (struct clang_cursor)) each(int, getCXXAccessSpecifier, (struct clang_cursor)) \
                    each(struct clang_range, getCursorExtent, (struct clang_cursor)) each( \
                        struct clang_location, getCursorLocation, (struct clang_cursor)) \
                        each(struct clang_location, getRangeStart, (struct clang_range)) \
                            each(struct clang_location, getRangeEnd, (struct clang_range)) \
                                each(void, getFileLocation, \
                                     (struct clang_location, void **, unsigned *, unsigned *, \
                                      unsigned *)) each(void, getExpansionLocation, \
                                                        (struct clang_location, void **, \
                                                         unsigned *, unsigned *, unsigned *)) \
                                    each(struct clang_type, getCursorType, (struct clang_cursor)) \
                                        each(struct clang_type, getCursorResultType, \
                                             (struct clang_cursor)) each(struct clang_type, \
                                                                         getCanonicalType, \
                                                                         (struct clang_type)) \
                                            each(struct clang_type, getPointeeType, \
                                                 (struct clang_type)) each(struct clang_type, \
                                                                           getArrayElementType, \
                                                                           (struct clang_type)) \
                                                each(long long, Type_getSizeOf, \
                                                     (struct clang_type)) \
                                                    each(unsigned, Type_visitFields, \
                                                         (struct clang_type, \
                                                          clang_field_visitor *, void *)) \
                                                        each(struct clang_string, getTypeSpelling, \
                                                             (struct clang_type)) \
                                                            each(const char *, getCString, \
                                                                 (struct clang_string)) \
                                                                each(void, disposeString, \
                                                                     (struct clang_string))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares */
#define CLANG_MEMBER(result, name, parameters) result(*name) parameters;

/* Usable once libclang_load() has succeeded. */
extern struct libclang {
    CLANG_FUNCTIONS(CLANG_MEMBER)
    void *index;
} clang;

/* May be called again. Not thread-safe. */
struct error *libclang_load(void);
/* Takes the string, and returns a copy for the caller to free. */
char *libclang_text(struct clang_string string);
