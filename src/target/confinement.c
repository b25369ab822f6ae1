#include "target/confinement.h"

#include "target/landlock.h"
#include "target/namespaces.h"
#include "target/supervisor.h"
#include "target/syscalls.h"

static bool is_offered(const struct confinement *confinement, enum barrier barrier)
{
    if (barrier == BARRIER_SUPERVISOR)
        return confinement->can_supervise;
    /* What the supervisor's overlay cannot do, Landlock would refuse. */
    if (barrier == BARRIER_LANDLOCK)
        return confinement->landlock_version && !confinement->unworkable;
    if (barrier == BARRIER_NONE)
        return true;
    AUTO(namespaces_deinit) struct namespaces namespaces;
    namespaces_init(&namespaces, confinement->folder, confinement->scratch, NULL);
    return namespaces_are_possible(&namespaces);
}

static void choose_barrier(struct confinement *confinement, enum barrier first)
{
    while (!is_offered(confinement, first))
        first++;
    confinement->barrier = first;
}

struct error *confinement_init(struct confinement *confinement)
{
    pthread_mutex_init(&confinement->lock, NULL);
    pthread_mutex_init(&confinement->turn, NULL);
    for (size_t i = 0; i < COUNT_OF(confinement->filters); i++)
        TRY(syscalls_build_filter((struct filter_options){!confinement->is_lifted, i},
                                  &confinement->filters[i]));
    confinement->can_supervise = supervisor_is_possible(confinement->filters);
    confinement->landlock_version = confinement->is_lifted ? 0 : landlock_version();
    choose_barrier(confinement, confinement->is_lifted ? BARRIER_NONE : BARRIER_SUPERVISOR);
    return NULL;
}

void confinement_deinit(struct confinement *confinement)
{
    for (size_t i = 0; i < COUNT_OF(confinement->filters); i++)
        vec_free(&confinement->filters[i]);
    free(confinement->unworkable);
    free(confinement->refused);
}

bool confinement_allows_altering(const struct confinement *confinement)
{
    bool stops_signals =
        confinement->can_supervise || landlock_stops_signals(confinement->landlock_version);
    return confinement->is_lifted || (confinement->barrier <= BARRIER_NAMESPACES && stops_signals);
}

bool confinement_needs_turns(const struct confinement *confinement)
{
    return confinement->barrier == BARRIER_NONE && !confinement->is_lifted;
}

void confinement_loosen(struct confinement *confinement, enum barrier barrier, const char *what)
{
    pthread_mutex_lock(&confinement->lock);
    if (confinement->barrier == barrier && barrier != BARRIER_NONE) {
        free(confinement->unworkable);
        confinement->unworkable = xstrdup(what);
        choose_barrier(confinement, barrier + 1);
    }
    pthread_mutex_unlock(&confinement->lock);
}

void confinement_note_refusal(struct confinement *confinement, const char *what)
{
    pthread_mutex_lock(&confinement->lock);
    confinement->refused = confinement->refused ?: xstrdup(what);
    pthread_mutex_unlock(&confinement->lock);
}

void confinement_add_notes(const struct confinement *confinement, strings_t *notes)
{
    if (confinement->refused)
        vec_push(notes, xformat("the target was not allowed to %s; if it needs that, and it can "
                                "do no harm, give --unconfined",
                                confinement->refused));
    if (confinement_allows_altering(confinement))
        return;
    AUTO_FREE char *reason =
        confinement->unworkable
            ? xformat("the target cannot %s under the confinement that this system allows",
                      confinement->unworkable)
            : xstrdup("this system does not let igor confine the target in full");
    vec_push(
        notes,
        xformat("%s. So igor ran only your own inputs, unaltered%s: nothing is reduced, no fix "
                "or guard is tried, and one bug may make several groups. --unconfined does all "
                "that with your rights",
                reason, confinement_needs_turns(confinement) ? " and one at a time" : ""));
}
