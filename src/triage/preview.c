#include "triage/preview.h"

#include "base/clock.h"
#include "base/text.h"
#include "explain/documents.h"
#include "ledger/folder.h"
#include "triage/label.h"
#include "triage/publish.h"

/* In seconds: a triage that ends sooner needs no early results. */
static const double FIRST_DUE = 1;
enum { WORK_PER_PREVIEW = 30 /* times its cost, at least */, SHOWN_GROUPS = 10 };

/* Tells whether there is any news. */
static bool label_sites(const struct builds *builds)
{
    bool has_news = false;
    vec_each (build, &builds->all) {
        AUTO_VEC input_list_t crashing = {0};
        vec_each (input, &(*build)->inputs)
            if (input->known)
                vec_push(&crashing, input);
        has_news |= (*build)->engine.did_work && crashing.count;
        label_by_stack(engine_program(&(*build)->engine), &crashing, 1);
    }
    return has_news;
}

/* Without ids, which may yet change. */
static void say_groups(struct preview *preview, const groups_t *groups)
{
    if (groups->count <= preview->shown)
        return;
    preview->shown = groups->count;
    const input_list_t *inputs = &preview->builds->judged;
    size_t replayed = 0;
    vec_each (input, inputs)
        replayed += (*input)->replay.outcome != OUTCOME_ERROR;
    bytes_t lines = {0};
    text_append(&lines, "%zu provisional group%s, by the crash sites of %zu of %zu input%s",
                groups->count, text_plural(groups->count), replayed, inputs->count,
                text_plural(inputs->count));
    for (size_t i = 0; i < MIN(groups->count, SHOWN_GROUPS); i++) {
        AUTO_FREE char *title = group_title(&groups->items[i]);
        text_append(&lines, "\n  %6zu  %s", groups->items[i].members.count, title);
    }
    if (groups->count > SHOWN_GROUPS)
        text_append(&lines, "\n  'igor report' lists them all");
    AUTO_FREE char *text = text_finish(&lines);
    progress_say_from(preview->started + FIRST_DUE, text);
}

/* The page of an earlier triage stays until this one has ended. */
static struct error *write_page(struct store *store, const char *folder)
{
    AUTO_JSON json_t *earlier = NULL;
    AUTO(report_deinit) struct report report = {0};
    TRY(store_get(store, "summary", &earlier));
    return earlier ? NULL : report_load(store, folder, &report) ?: folder_finish(&report);
}

/* With a ledger of its own, since publishing changes it. */
static struct error *publish(struct preview *preview, struct store *store)
{
    AUTO(ledger_free) struct ledger ledger = {0};
    AUTO(groups_free) groups_t groups = {0};
    AUTO(map_free) struct map joined = {0};
    TRY(ledger_load(&ledger, store));
    builds_join(preview->builds);
    TRY(groups_form(&ledger, &preview->builds->judged, true, &groups, &joined));
    TRY(publish_groups(&(struct publication){preview->options, &ledger, preview->builds, &groups,
                                             &joined, &(strings_t){0}, true}));
    if (clock_now() >= preview->started + FIRST_DUE)
        TRY(write_page(store, preview->options->folder));
    say_groups(preview, &groups);
    return NULL;
}

struct error *preview_publish(struct preview *preview)
{
    static const double QUIET_PAUSE = 0.2;
    struct store *store = preview->builds->all.items[0]->engine.store;
    double began = clock_now();
    forecast_update(preview->forecast, preview->builds);
    preview->due = began + QUIET_PAUSE;
    if (preview->options->shard_count || preview->options->is_round ||
        !label_sites(preview->builds))
        return NULL;
    store_lock(store);
    struct error *error = publish(preview, store);
    store_unlock(store);
    double now = clock_now();
    preview->seconds = now - began;
    preview->due = now + MAX(now - preview->started, preview->seconds * WORK_PER_PREVIEW);
    return error;
}

struct error *preview_if_due(void *context)
{
    struct preview *preview = context;
    return clock_now() < MAX(preview->due, preview->started + FIRST_DUE) ? NULL
                                                                         : preview_publish(preview);
}
