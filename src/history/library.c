#include "history/library.h"

#include "base/text.h"

#include <fnmatch.h>

/* The names are patterns. */
static const struct library_function FUNCTIONS[] = {
    {"@(malloc|valloc|_Zn[wa]m*)", LIBRARY_ALLOCATE, .length = 1},
    {"@(aligned_alloc|memalign)", LIBRARY_ALLOCATE, .length = 2},
    {"@(strdup|strndup|__strdup)", LIBRARY_ALLOCATE, .source = 1},
    {"calloc", LIBRARY_ALLOCATE_ZEROED, .length = 2, .count = 1},
    {"realloc", LIBRARY_REALLOCATE, 1, .length = 2},
    {"reallocarray", LIBRARY_REALLOCATE, 1, .length = 3, .count = 2},
    {"@(free|cfree|_Zd[la]Pv*)", LIBRARY_FREE, 1},
    {"stack_malloc_*", LIBRARY_FRAME},
    {"?(__)@(memcpy|memmove|mempcpy)?(_chk)", LIBRARY_COPY, 1, 2, 3, .room = 4},
    {"?(__)st[rp]ncpy?(_chk)", LIBRARY_COPY, 1, 2, 3, .room = 4, .stops_at_zero = true},
    {"bcopy", LIBRARY_COPY, 2, 1, 3},
    {"?(__)memset?(_chk)", LIBRARY_FILL, 1, 2, 3, .room = 4},
    {"?(__)?(explicit_)bzero?(_chk)", LIBRARY_FILL, 1, 0, 2, .room = 3},
    {"?(__)@(strcpy|stpcpy)?(_chk)", LIBRARY_WRITE_TEXT, 1, 2, .room = 3},
    {"?(__)strcat?(_chk)", LIBRARY_APPEND, 1, 2, .room = 3},
    {"?(__)strncat?(_chk)", LIBRARY_APPEND, 1, 2, 3, .room = 4, .stops_at_zero = true},
    {"?(__)@(getline|getdelim)", LIBRARY_WRITE_TEXT, 1}, /* the pointer, to a block that grew */
    {"fgets?(_unlocked)", LIBRARY_WRITE_TEXT, 1, .length = 2},
    {"?(__)?(v)sprintf?(_chk)", LIBRARY_FORMAT, 1, .room = 3},
    {"?(__)?(v)snprintf?(_chk)", LIBRARY_FORMAT, 1, .length = 2, .room = 4},
    {"fread?(_unlocked)", LIBRARY_READ, 1, 4, 2, 3},
    {"__fread?(_unlocked)_chk", LIBRARY_READ, 1, 5, 3, 4, .room = 2},
    {"@(read|__read_chk|gzread)", LIBRARY_READ, 2, 1, 0, 3, .room = 4},
    {"_ZNSi4readEPcl", LIBRARY_READ_ALL, 2, 1, 3},
    {"?(_IO_|f)getc?(_unlocked)", LIBRARY_READ_BYTE, .source = 1},
    {"getchar?(_unlocked)", LIBRARY_READ_BYTE},
    {"@(fseek|fseeko|lseek)?(64)", LIBRARY_SEEK, 0, 1, 2, 3},
    {"rewind", LIBRARY_SEEK, .source = 1},
    {"@(fopen|open|fdopen|fmemopen)?(64)", LIBRARY_OPEN},
    {"mmap?(64)", LIBRARY_MAP, 0, 5, 2, 6},
    {"?(__isoc23_)@(strlen|strnlen|ato[ilf]|atoll|strto?(u)l?(l)|strto[df]|strspn|strcspn)",
     LIBRARY_SCAN, .source = 1},
    {"@(memcmp|bcmp)", LIBRARY_SCAN, 0, 1, 3, .other = 2},
    {"strncmp", LIBRARY_SCAN, 0, 1, 3, .other = 2, .stops_at_zero = true},
    {"strcmp", LIBRARY_SCAN, 0, 1, .other = 2},
    {"strncasecmp", LIBRARY_SCAN, 0, 1, 3, .stops_at_zero = true},
    {"@(fwrite|fwrite_unlocked)", LIBRARY_OTHER, 0, 1, 2, 3},
    {"write", LIBRARY_OTHER, 0, 2, 3},
    {"@(str?(r)chr?(nul)|?(r)index|str?(case)str|strpbrk)", LIBRARY_SEARCH, .source = 1},
    {"@(memchr|memrchr)", LIBRARY_SEARCH, 0, 1, 3},
};

const struct library_function *library_find(const char *symbol)
{
    static const char *const prefixes[] = {"___interceptor_", "__interceptor_trampoline_",
                                           "__interceptor_", "__asan_", "__msan_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        symbol += text_starts(symbol, prefixes[i]) ? strlen(prefixes[i]) : 0;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (!fnmatch(FUNCTIONS[i].name, symbol, FNM_EXTMATCH))
            return &FUNCTIONS[i];
    return NULL;
}
