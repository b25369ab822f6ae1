/* The result of a triage, as the formats read it. docs/formats.md describes the documents. */
#pragma once

#include "store/results.h"

#include <stdio.h>

/* Strings in the documents are valid UTF-8 without control characters; those of the rows, and the
 * folder, are any bytes. None is safe as markup. */
struct report {
    const char *folder; /* the output folder; the documents' paths are relative to it */
    json_t *summary;
    json_t *groups; /* an array of the bugs' documents, in the order to show them */
    rows_t rows;
    json_t *fixed;    /* the same for the fixed bugs, as they last crashed; no row points at them */
    json_t *unproven; /* and for those that no input shows, though nothing shows them fixed */
};

/* The results of the last triage that ended; if none has, any provisional ones. `folder` must
 * outlive the report. Call report_deinit() even if this fails. */
struct error *report_load(struct store *store, const char *folder, struct report *ret);
/* The same, from the folder's store, which is closed again. */
struct error *report_open(const char *folder, struct report *ret);
/* The same, but while a triage runs, its provisional results come first. */
struct error *report_open_latest(const char *folder, struct report *ret);
/* report_open() for a project, with the news of these harnesses alone. */
struct error *report_open_news(const char *folder, const words_t *harnesses, struct report *ret);
/* Only the summary and the lists of bugs, as they are stored. */
struct error *report_read_documents(struct store *store, struct report *ret);
void report_deinit(struct report *report);
/* Appends notes on the source files of some of its bugs that are missing, or have changed. */
void report_check_sources(const struct report *report, const json_t *bugs, json_t *notes);
/* The bug, in any of the lists, with an id or alias that starts with `name`. The document belongs
 * to the report. */
struct error *report_find_group(const struct report *report, const char *name, json_t **ret);

/* Fails unless the bug's reproducer is there. */
struct error *report_need_reproducer(const struct report *report, const json_t *bug);

typedef void report_format(FILE *out, const struct report *report);

report_format report_text, report_tsv, report_json, report_markdown, report_html, report_sarif;
/* One bug in full, as text. */
void report_show(FILE *out, const struct report *report, const json_t *group);

#define REPORT_FORMAT_NAMES "text, tsv, json, markdown, html or sarif"
struct error *report_format_named(const char *name, report_format **ret);
