#include "support/testing.h"

#include <string.h>

void assert_ok_at(struct error *error, const char *file, int line)
{
    if (error)
        fail_msg("%s:%d: %s", file, line, error->message);
}

void assert_fails_with_at(struct error *error, const char *part, const char *file, int line)
{
    if (!error || !strstr(error->message, part))
        fail_msg("%s:%d: expected \"%s\", got: %s", file, line, part,
                 error ? error->message : "success");
    error_destroy(error);
}
