#include "base/text.h"
#include "triage/triage.h"

#include <ctype.h>

struct error *method_parse(const char *name, struct method *ret)
{
    static const struct method methods[] = {
        {METHOD_ROOT_CAUSE, 0, "root-cause"},   {METHOD_IGOR, 0, "igor"},
        {METHOD_COVERAGE, 0, "coverage"},       {METHOD_STACK, 1, "site"},
        {METHOD_STACK, SIZE_MAX, "stack:full"},
    };
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (!strcmp(name, methods[i].name)) {
            *ret = methods[i];
            return NULL;
        }
    const char *digits = text_starts(name, "stack:") ? name + strlen("stack:") : "";
    char *end;
    *ret = (struct method){METHOD_STACK, strtoull(digits, &end, 10), name};
    if (isdigit((uint8_t)*digits) && !*end && ret->depth)
        return NULL;
    return error_usage(
        "--method takes root-cause, igor, site, coverage, stack:N or stack:full, not '%s'", name);
}
