/* SARIF 2.1.0, with the members that GitHub code scanning needs. */
#include "base/file.h"
#include "base/text.h"
#include "report/format.h"

#include <ctype.h>

#define SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"
#define ROOT "%SRCROOT%"

/* From mildest to worst. GitHub reads a score from 4 as medium, and from 7 as high. */
static const struct grade {
    const char *severity, *level, *score;
} GRADES[] = {{"low", "note", "2.0"}, {"medium", "warning", "5.0"}, {"high", "error", "8.0"}};

static const struct grade *grade_of(const json_t *group)
{
    const char *severity = document_string(json_object_get(group, "severity"), "level");
    for (size_t i = 0; i < COUNT_OF(GRADES); i++)
        if (!strcmp(severity, GRADES[i].severity))
            return &GRADES[i];
    return &GRADES[1];
}

/* In a message, brackets would make a link and braces a placeholder. */
PRINTF_LIKE(1) static json_t *make_message(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *raw = xvformat(format, list);
    va_end(list);
    AUTO_FREE char *inert = text_line(raw);
    bytes_t escaped = {0};
    for (const char *at = inert; *at; at++) {
        if (strchr("[]\\{}", *at))
            vec_push(&escaped, strchr("{}", *at) ? *at : '\\');
        vec_push(&escaped, *at);
    }
    AUTO_FREE char *text = text_finish(&escaped);
    return json_pack("{ss}", "text", text);
}

static json_t *make_uri(const char *path)
{
    bytes_t encoded = {0};
    text_append(&encoded, "%s", *path == '/' ? "file://" : "");
    for (const uint8_t *at = (const uint8_t *)path; *at; at++)
        text_append(&encoded, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    AUTO_FREE char *uri = text_finish(&encoded);
    return json_string(uri);
}

static json_t *make_artifact(const struct report *report, const char *path)
{
    path = format_relative(report, path);
    return json_pack("{so ss*}", "uri", make_uri(path), "uriBaseId", *path == '/' ? NULL : ROOT);
}

/* GitHub wants a line even where none is known. */
static json_t *make_physical(const struct report *report, const char *path, size_t line,
                             size_t column)
{
    return json_pack("{so s{sI so*}}", "artifactLocation", make_artifact(report, path), "region",
                     "startLine", (json_int_t)MAX(line, 1), "startColumn",
                     line && column ? json_integer((json_int_t)column) : NULL);
}

static json_t *make_location(const struct report *report, const json_t *frame)
{
    const char *file = document_string(frame, "file");
    json_t *physical = *file ? make_physical(report, file, member_count(frame, "line"),
                                             member_count(frame, "column"))
                             : NULL;
    return json_pack("{so* s[{ss ss}]}", "physicalLocation", physical, "logicalLocations", "name",
                     frame_function(frame), "kind", "function");
}

/* The top frame that has a line, or else the reproducer: GitHub drops a result without a file. */
static json_t *make_main_location(const struct report *report, const json_t *group)
{
    size_t index;
    const json_t *frame;
    json_array_foreach (json_object_get(group, "stack"), index, frame)
        if (*document_string(frame, "file") && member_count(frame, "line"))
            return make_location(report, frame);
    json_t *location = make_location(report, json_array_get(json_object_get(group, "stack"), 0));
    AUTO_FREE char *reproducer = group_file(report, group, "path");
    if (!json_object_get(location, "physicalLocation"))
        json_object_set_new(location, "physicalLocation",
                            make_physical(report, reproducer ?: STORE_FILE, 0, 0));
    return location;
}

static json_t *make_stacks(const struct report *report, const json_t *group)
{
    static const struct {
        const char *member, *title;
    } kinds[] = {{"stack", "Crash"}, {"free_stack", "Free"}, {"allocation_stack", "Allocation"}};
    json_t *stacks = json_array();
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        AUTO_JSON json_t *frames = json_array();
        size_t index;
        const json_t *frame;
        json_array_foreach (json_object_get(group, kinds[i].member), index, frame)
            json_array_append_new(frames,
                                  json_pack("{so}", "location", make_location(report, frame)));
        if (json_array_size(frames))
            json_array_append_new(stacks, json_pack("{s{ss} sO}", "message", "text", kinds[i].title,
                                                    "frames", frames));
    }
    return stacks;
}

static json_t *make_other_sites(const struct report *report, const json_t *group)
{
    json_t *locations = json_array();
    size_t index;
    const json_t *site;
    json_array_foreach (json_object_get(group, "sites"), index, site) {
        const json_t *frame = json_object_get(site, "frame");
        if (!index || !*document_string(frame, "file"))
            continue;
        json_t *location = make_location(report, frame);
        json_object_set_new(location, "id", json_integer((json_int_t)index));
        json_object_set_new(location, "message",
                            make_message("Also crashes here: %s", document_string(site, "kind")));
        json_array_append_new(locations, location);
    }
    return locations;
}

/* "number: loaded `row` = 4096" */
static json_t *describe_step(const json_t *step)
{
    const char *name = document_string(step, "name"), *quote = *name ? "`" : "";
    const json_t *value = json_object_get(step, "value");
    AUTO_FREE char *number =
        json_is_integer(value) ? xformat(" = %lld", json_integer_value(value)) : xstrdup("");
    return make_message("%s: %s%s%s%s%s%s", document_string(step, "side"),
                        document_string(step, "what"), *name ? " " : "", quote, name, quote,
                        number);
}

static json_t *make_code_flows(const struct report *report, const json_t *group)
{
    AUTO_JSON json_t *steps = json_array();
    size_t index;
    const json_t *step;
    json_array_foreach (json_object_get(json_object_get(group, "diagnosis"), "steps"), index,
                        step) {
        json_t *location = make_location(report, json_object_get(step, "frame"));
        json_object_set_new(location, "message", describe_step(step));
        json_array_append_new(steps, json_pack("{so}", "location", location));
    }
    return json_array_size(steps) ? json_pack("[{s[{sO}]}]", "threadFlows", "locations", steps)
                                  : json_array();
}

static const char *rule_of(const json_t *group)
{
    const char *kind = document_string(group, "kind");
    return *kind ? kind : "crash";
}

static json_t *make_result(const struct report *report, const json_t *group)
{
    const char *id = document_string(group, "id");
    const char *command = document_string(json_object_get(group, "reproducer"), "command");
    size_t inputs = member_count(group, "input_count");
    const char *diagnosis = document_string(json_object_get(group, "diagnosis"), "text");
    json_t *message =
        make_message("%s (group %s, %zu input%s).%s%s%s%s", document_string(group, "title"), id,
                     inputs, text_plural(inputs), *diagnosis ? " " : "", diagnosis,
                     *command ? " Reproduce with: " : "", command);
    json_t *result = json_pack("{ss ss so}", "ruleId", rule_of(group), "level",
                               grade_of(group)->level, "message", message);
    json_object_set_new(result, "locations", json_pack("[o]", make_main_location(report, group)));
    json_object_set_new(result, "relatedLocations", make_other_sites(report, group));
    json_object_set_new(result, "codeFlows", make_code_flows(report, group));
    json_object_set_new(result, "stacks", make_stacks(report, group));
    /* GitHub reads only the second. Left to itself, it would merge two bugs on one line. */
    json_object_set_new(result, "partialFingerprints",
                        json_pack("{ss ss}", "igorGroup/v1", id, "primaryLocationLineHash", id));
    /* The baseline is the triage before, in whose results a returned bug was absent too. */
    json_object_set_new(result, "baselineState",
                        json_string(strcmp(group_state(group), "open") ? "new" : "unchanged"));
    json_object_set_new(result, "suppressions",
                        member_flag(group, "ignored")
                            ? json_pack("[{ss ss}]", "kind", "external", "status", "accepted")
                            : json_array());
    return result;
}

static json_t *make_rule(const char *kind, const struct grade *grade)
{
    json_t *rule = json_pack("{ss so}", "id", kind, "shortDescription", make_message("%s", kind));
    json_object_set_new(rule, "fullDescription",
                        make_message("A fuzzer's input causes: %s.", kind));
    json_object_set_new(rule, "help", make_message("'igor show GROUP' gives the bug in full."));
    json_object_set_new(rule, "defaultConfiguration", json_pack("{ss}", "level", grade->level));
    json_object_set_new(
        rule, "properties",
        json_pack("{s[s] ss}", "tags", "security", "security-severity", grade->score));
    return rule;
}

/* One rule a kind, graded as its worst group. */
static json_t *make_rules(const struct report *report)
{
    AUTO_JSON json_t *seen = json_object();
    json_t *rules = json_array();
    for (size_t i = COUNT_OF(GRADES); i--;) {
        size_t index;
        const json_t *group;
        json_array_foreach (report->groups, index, group)
            if (grade_of(group) == &GRADES[i] && !json_object_get(seen, rule_of(group))) {
                json_object_set_new(seen, rule_of(group), json_true());
                json_array_append_new(rules, make_rule(rule_of(group), &GRADES[i]));
            }
    }
    return rules;
}

static json_t *make_roots(const struct report *report)
{
    AUTO_FREE char *root = path_join(document_string(report->summary, "directory"), "");
    return *root == '/' ? json_pack("{s{so}}", ROOT, "uri", make_uri(root)) : NULL;
}

void report_sarif(FILE *out, const struct report *report)
{
    json_t *results = json_array();
    size_t index;
    const json_t *group;
    json_array_foreach (report->groups, index, group)
        json_array_append_new(results, make_result(report, group));
    json_t *driver = json_pack("{ss ss so}", "name", "igor", "semanticVersion", IGOR_VERSION,
                               "rules", make_rules(report));
    json_t *run = json_pack("{s{so} so* so}", "tool", "driver", driver, "originalUriBaseIds",
                            make_roots(report), "results", results);
    AUTO_JSON json_t *log =
        json_pack("{ss ss s[o]}", "$schema", SCHEMA, "version", "2.1.0", "runs", run);
    format_json(out, log, JSON_INDENT(2));
    fputc('\n', out);
}
