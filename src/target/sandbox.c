#include "target/sandbox.h"

#include "base/file.h"
#include "target/landlock.h"
#include "target/namespaces.h"
#include "target/supervisor.h"

struct sandbox_entry {
    enum barrier barrier;
    int landlock_version;
    struct namespaces namespaces;
    const char *writable[NAMESPACES_OVERLAYS + 2];
    struct supervisor *supervisor; /* or NULL */
};

void sandbox_init(struct sandbox *sandbox, struct confinement *confinement, unsigned worker)
{
    /* Of one length for all workers, since the arguments' size moves the target's stack. */
    *sandbox = (struct sandbox){confinement, xformat("%s/%03u", confinement->scratch, worker)};
    sandbox->folder = path_join(sandbox->root, "tmp");
    sandbox->upper = xformat("%s-overlay", sandbox->root);
    sandbox->overlay = (struct overlay){sandbox->upper, sandbox->folder};
    pthread_mutex_init(&sandbox->lock, NULL);
    sandbox_catch_up(sandbox);
}

void sandbox_deinit(struct sandbox *sandbox)
{
    overlay_reset(&sandbox->overlay);
    pthread_mutex_destroy(&sandbox->lock);
    free(sandbox->root);
    free(sandbox->folder);
    free(sandbox->upper);
}

void sandbox_reset(struct sandbox *sandbox)
{
    pthread_mutex_lock(&sandbox->lock);
    overlay_reset(&sandbox->overlay);
    sandbox->obstacle = OBSTACLE_NONE;
    pthread_mutex_unlock(&sandbox->lock);
}

bool sandbox_has_changes(struct sandbox *sandbox)
{
    pthread_mutex_lock(&sandbox->lock);
    bool has_changes = sandbox->overlay.has_changes;
    pthread_mutex_unlock(&sandbox->lock);
    return has_changes;
}

void sandbox_note(struct sandbox *sandbox, enum obstacle obstacle, const char *attempt, ...)
{
    bool is_mended = obstacle == OBSTACLE_INTERRUPTION && sandbox->restarts_calls;
    if (obstacle <= sandbox->obstacle || is_mended)
        return;
    sandbox->obstacle = obstacle;
    va_list list;
    va_start(list, attempt);
    AUTO_FREE char *text = xvformat(attempt, list);
    va_end(list);
    snprintf(sandbox->attempt, sizeof sandbox->attempt, "%s", text);
}

struct error *sandbox_entry_create(struct sandbox *sandbox, struct used_files *used_files,
                                   struct sandbox_entry **ret)
{
    const struct confinement *confinement = sandbox->confinement;
    TRY(folder_create(sandbox->folder));
    struct sandbox_entry *entry = xcalloc(1, sizeof *entry);
    *entry = (struct sandbox_entry){sandbox->barrier, confinement->landlock_version,
                                    .writable = {sandbox->root}};
    if (entry->barrier == BARRIER_NAMESPACES) {
        namespaces_init(&entry->namespaces, confinement->folder, sandbox->root,
                        confinement->input_file);
        memcpy(entry->writable + 1, entry->namespaces.overlaid, sizeof entry->namespaces.overlaid);
    }
    struct supervisor_spec spec = {sandbox, used_files,
                                   &confinement->filters[sandbox->restarts_calls],
                                   entry->barrier == BARRIER_SUPERVISOR};
    struct error *error =
        confinement->can_supervise ? supervisor_create(&spec, &entry->supervisor) : NULL;
    if (error)
        sandbox_entry_destroy(entry);
    else
        *ret = entry;
    return error;
}

bool sandbox_enter(const struct sandbox_entry *entry)
{
    return (entry->barrier != BARRIER_NAMESPACES || namespaces_enter(&entry->namespaces)) &&
           landlock_enter(entry->landlock_version,
                          entry->barrier == BARRIER_NONE ? NULL : entry->writable) &&
           (!entry->supervisor || supervisor_enter(entry->supervisor));
}

void sandbox_entry_destroy(struct sandbox_entry *entry)
{
    if (!entry)
        return;
    supervisor_destroy(entry->supervisor);
    namespaces_deinit(&entry->namespaces);
    free(entry);
}

bool sandbox_catch_up(struct sandbox *sandbox)
{
    const struct confinement *confinement = sandbox->confinement;
    pthread_mutex_lock(&sandbox->lock);
    enum barrier barrier = confinement->barrier;
    bool restarts_calls = confinement->restarts_calls;
    bool has_changed = barrier != sandbox->barrier || restarts_calls != sandbox->restarts_calls;
    sandbox->barrier = barrier;
    sandbox->restarts_calls = restarts_calls;
    pthread_mutex_unlock(&sandbox->lock);
    return has_changed;
}
