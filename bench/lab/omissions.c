#include "lab.h"
#include "report/report.h"
#include "store/store.h"

#include <stdio.h>

static const struct {
    const char *name;
    unsigned omissions;
} variants[] = {
    {"default", 0},
    {"no violations", WITHOUT_VIOLATIONS},
    {"no cures", WITHOUT_CURES},
    {"no origins", WITHOUT_ORIGINS},
    {"no cycles", WITHOUT_CYCLES},
};

static struct error *print_groups(const char *variant, const char *folder)
{
    AUTO(store_close) struct store *store = NULL;
    AUTO(report_deinit) struct report report = {0};
    TRY(store_open_folder(folder, STORE_READ, &store));
    TRY(report_load(store, folder, &report));
    vec_each (row, &report.rows)
        if (*row->bug.text)
            printf("%s\t%s\t%s\n", variant, row->path, row->bug.text);
    return NULL;
}

struct error *experiment_omissions(struct lab *lab)
{
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        TRY(lab_triage(lab, lab->folder,
                       (struct triage_options){.omissions = variants[i].omissions}));
        TRY(print_groups(variants[i].name, lab->folder));
    }
    return NULL;
}
