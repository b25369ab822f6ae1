#include "report/roster.h"

#include "base/file.h"
#include "store/store.h"

char *roster_harness_folder(const char *folder, const char *harness)
{
    AUTO_FREE char *all = path_join(folder, HARNESSES_FOLDER);
    return path_join(all, harness);
}

struct error *roster_list_harnesses(const char *folder, strings_t *ret)
{
    AUTO_FREE char *all = path_join(folder, HARNESSES_FOLDER);
    AUTO(strings_free) strings_t names = {0};
    if (folder_exists(all))
        TRY(folder_list(all, &names));
    vec_each (name, &names) {
        AUTO_FREE char *store = xformat("%s/%s/" STORE_FILE, all, *name);
        if (path_is_taken(store))
            vec_push(ret, xstrdup(*name));
    }
    return NULL;
}
