#include "base/text.h"
#include "report/report.h"

void report_tsv(FILE *out, const struct report *report)
{
    fputs("input\tgroup\toutcome\n", out);
    vec_each (row, &report->rows) {
        text_put_tsv(out, row->path);
        fprintf(out, "\t%s\t%s\n", row->bug.text, outcome_name(row->outcome));
    }
}
