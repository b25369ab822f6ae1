#include "base/file.h"
#include "base/text.h"
#include "lab.h"
#include "triage/groups.h"
#include "triage/work.h"

#include <stdio.h>

struct tester {
    char *held;
    strings_t names;
    guards_t guards;
    VEC(struct bug_id) ids;
    bytes_t lines;
};

static struct error *test_input(void *context, size_t index, struct runner *runner)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct tester *tester = context;
    AUTO_FREE char *path = path_join(tester->held, tester->names.items[index]);
    AUTO_VEC bytes_t input = {0};
    AUTO_VEC guard_list_t guards = {0};
    AUTO_VEC probe_results_t seen = {0};
    const struct run *run;
    vec_each (guard, &tester->guards)
        vec_push(&guards, guard);
    TRY(file_read(path, MAX_INPUT_SIZE, &input));
    TRY(guards_watch(runner, &guards, &(struct run_request){&input}, &seen, &run));
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MIN(seen.count, guards.count); i++)
        text_append(&tester->lines, "%s\t%s\t%s\t%d\n", tester->ids.items[i].text,
                    tester->names.items[index], outcome_name(run->outcome),
                    guard_holds(guards.items[i], &seen.items[i]));
    pthread_mutex_unlock(&lock);
    return NULL;
}

static struct error *test_guards(struct engine *engine, const struct group *groups, size_t count,
                                 void *context)
{
    struct tester *tester = context;
    AUTO_VEC input_list_t leads = {0};
    for (const struct group *group = groups; group < groups + count; group++)
        if (group->guard.form) {
            vec_append(&tester->guards, &group->guard, 1);
            vec_append(&tester->ids, &group->id, 1);
            vec_push(&leads, group->lead);
        }
    TRY(work_prepare_steps(engine, &leads));
    return workers_run(&engine->workers, NULL, leads.count ? tester->names.count : 0, test_input,
                       tester);
}

struct error *experiment_guards(struct lab *lab)
{
    struct tester tester = {path_join(lab->folder, "held")};
    AUTO_FREE char *out = path_join(lab->folder, "out");
    struct error *error = folder_list(tester.held, &tester.names)
                              ?: lab_triage(lab, out,
                                            (struct triage_options){.inspect = test_guards,
                                                                    .inspect_context = &tester});
    AUTO_FREE char *lines = text_finish(&tester.lines);
    fputs(lines, stdout);
    free(tester.held);
    strings_free(&tester.names);
    vec_free(&tester.guards);
    vec_free(&tester.ids);
    return error;
}
