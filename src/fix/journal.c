#include "fix/journal.h"

#include "base/file.h"
#include "base/hash.h"
#include "explain/documents.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#define JOURNAL_FILE ".igor-journal"

static json_t *section(json_t *root, const char *name)
{
    if (!json_is_object(json_object_get(root, name)))
        json_object_set_new(root, name, json_object());
    return json_object_get(root, name);
}

struct error *journal_open(struct journal *journal, const char *output)
{
    *journal = (struct journal){path_join(output, "patches"), -1};
    if (!folder_exists(journal->folder) || path_is_link(journal->folder))
        TRY(file_check_replaceable(journal->folder));
    TRY(folder_create(journal->folder));
    journal->lock = open(journal->folder, O_RDONLY | O_CLOEXEC);
    if (flock(journal->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return error_create("another 'igor fix' is using %s", output);
    AUTO_FREE char *path = path_join(journal->folder, JOURNAL_FILE);
    journal->root = json_load_file(path, 0, NULL);
    if (json_is_object(journal->root))
        return NULL;
    json_decref(journal->root);
    journal->root = json_object();
    return file_check_replaceable(path);
}

void journal_close(struct journal *journal)
{
    if (journal->folder)
        file_close(&journal->lock);
    free(journal->folder);
    json_decref(journal->root);
}

void journal_set_context(struct journal *journal, uint64_t context)
{
    AUTO_JSON json_t *key = json_sprintf("%016" PRIx64, context);
    if (!json_equal(key, json_object_get(journal->root, "context")))
        json_object_del(journal->root, "work");
    json_object_set(journal->root, "context", key);
    json_t *work = section(journal->root, "work");
    journal->verdicts = section(work, "verdicts");
    journal->attempts = section(work, "attempts");
    journal->patches = section(work, "patches");
}

struct error *journal_save(const struct journal *journal)
{
    AUTO_FREE char *path = path_join(journal->folder, JOURNAL_FILE),
                   *text = json_dumps(journal->root, JSON_COMPACT);
    return file_write(path, text, strlen(text));
}

char *journal_patch_path(const struct journal *journal, const char *name)
{
    return xformat("%s/%s.patch", journal->folder, name);
}

static json_t *digest(const void *text, size_t size)
{
    return json_sprintf("%016" PRIx64, hash_bytes(0, text, size));
}

/* By its content too, since a folder that was copied has lost its marks. */
struct error *journal_check_patch(const struct journal *journal, const char *name)
{
    AUTO_FREE char *path = journal_patch_path(journal, name);
    AUTO_VEC bytes_t text = {0};
    error_destroy(file_read(path, SIZE_MAX, &text));
    AUTO_JSON json_t *found = digest(text.items, text.count);
    if (!path_is_link(path) &&
        json_equal(found, json_object_get(section(journal->root, "written"), name)))
        return NULL;
    return file_check_replaceable(path);
}

struct error *journal_write_patch(struct journal *journal, const char *name, const char *text)
{
    AUTO_FREE char *path = journal_patch_path(journal, name);
    TRY(journal_check_patch(journal, name));
    TRY(file_write(path, text, strlen(text)));
    json_object_set_new(section(journal->root, "written"), name, digest(text, strlen(text)));
    return journal_save(journal);
}
