#include "triage/shortfalls.h"

#include "base/file.h"
#include "base/text.h"
#include "elf/debug_file.h"
#include "target/build.h"

/* Takes the note. */
static void add_note(char *note, strings_t *notes)
{
    if (strings_contain(notes, note))
        free(note);
    else
        vec_push(notes, note);
}

static void note_debug_information(const struct module *module, uint64_t address, strings_t *notes)
{
    const char *name = path_name(module->path);
    if (!image_unit_at(module->image, address))
        add_note(xformat("code that crashes in %s has no debug information, so igor names no lines "
                         "or variables there, and may group less well; build it with -g%s",
                         name, debug_file_ignores_servers() ? ", or try --debuginfod" : ""),
                 notes);
    else if (!source_has_variables(module->source, address))
        add_note(xformat("code that crashes in %s has only line tables, so diagnoses name no "
                         "variables there; build it with -g",
                         name),
                 notes);
}

void shortfalls_note(const struct target *target, const input_list_t *crashing, strings_t *notes)
{
    const struct module *executable = program_executable(target->program);
    if (!target->untraced_reason && build_hides_asan(executable->image))
        add_note(xformat("%s has AddressSanitizer linked in and its symbols stripped, so what that "
                         "finds is grouped by its stack alone; triage the unstripped build",
                         path_name(executable->path)),
                 notes);
    AUTO_VEC u64s_t sites = {0};
    vec_each (input, crashing)
        if ((*input)->known->crash.frame_count)
            vec_push(&sites, (*input)->known->crash.frames[0]);
    set_normalize(&sites);
    vec_each (site, &sites) {
        const struct module *module = program_module_at(target->program, *site);
        if (module && module->image)
            note_debug_information(module, place_address(*site), notes);
    }
}
