/* SARIF 2.1.0, with the members that GitHub code scanning needs. */
#include "base/file.h"
#include "base/text.h"
#include "report/format.h"
#include "report/repository.h"

#include <ctype.h>

#define SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"
#define ROOT "%SRCROOT%"

/* GitHub keeps this many locations of a result, and rejects a file with ten times as many. */
enum { MAX_LOCATIONS = 100 };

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

/* GitHub wants all four bounds, even where no line is known. The region ends with its line. */
static json_t *make_region(struct repository *repository, const char *path, size_t line,
                           size_t column)
{
    size_t width = line ? repository_line_width(repository, path, line) : 0;
    json_int_t row = (json_int_t)MAX(line, 1), start = line && column ? (json_int_t)column : 1;
    return json_pack("{sI sI sI sI}", "startLine", row, "startColumn", start, "endLine", row,
                     "endColumn", MAX(start, (json_int_t)width) + 1);
}

/* NULL if the file's place is unknown. */
static json_t *make_physical(struct repository *repository, const char *file, size_t line,
                             size_t column)
{
    const char *path = repository_path(repository, file);
    if (!path)
        return NULL;
    return json_pack("{s{so ss*} so}", "artifactLocation", "uri", make_uri(path), "uriBaseId",
                     *path == '/' ? NULL : ROOT, "region",
                     make_region(repository, path, line, column));
}

static const char *path_of(struct repository *repository, const json_t *frame)
{
    return repository_path(repository, document_string(frame, "file"));
}

static json_t *make_location(struct repository *repository, const json_t *frame)
{
    json_t *physical = make_physical(repository, document_string(frame, "file"),
                                     member_count(frame, "line"), member_count(frame, "column"));
    return json_pack("{so* s[{ss ss}]}", "physicalLocation", physical, "logicalLocations", "name",
                     frame_function(frame), "kind", "function");
}

/* The top frame with a line in the repository, where GitHub can show it, or else anywhere. */
static const json_t *main_frame(struct repository *repository, const json_t *stack)
{
    size_t index;
    const json_t *frame, *outside = NULL;
    json_array_foreach (stack, index, frame) {
        const char *path = member_count(frame, "line") ? path_of(repository, frame) : NULL;
        if (path && *path != '/')
            return frame;
        if (path && !outside)
            outside = frame;
    }
    return outside ?: json_array_get(stack, 0);
}

/* GitHub drops a result without a file, so the reproducer stands in for a missing source. */
static json_t *make_main_location(const struct report *report, struct repository *repository,
                                  const json_t *group)
{
    json_t *location =
        make_location(repository, main_frame(repository, json_object_get(group, "stack")));
    if (json_object_get(location, "physicalLocation"))
        return location;
    AUTO_FREE char *file =
        group_file(report, group, "path") ?: path_join(report->folder, STORE_FILE);
    AUTO_FREE char *real = realpath(file, NULL);
    json_object_set_new(location, "physicalLocation",
                        make_physical(repository, real ?: file, 0, 0));
    return location;
}

static json_t *make_stacks(struct repository *repository, const json_t *group)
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
                                  json_pack("{so}", "location", make_location(repository, frame)));
        if (json_array_size(frames))
            json_array_append_new(stacks, json_pack("{s{ss} sO}", "message", "text", kinds[i].title,
                                                    "frames", frames));
    }
    return stacks;
}

static json_t *make_other_sites(struct repository *repository, const json_t *group)
{
    json_t *locations = json_array();
    size_t index;
    const json_t *site;
    json_array_foreach (json_object_get(group, "sites"), index, site) {
        const json_t *frame = json_object_get(site, "frame");
        if (!index || !path_of(repository, frame) || index >= MAX_LOCATIONS)
            continue;
        json_t *location = make_location(repository, frame);
        json_object_set_new(location, "id", json_integer((json_int_t)index));
        json_object_set_new(location, "message",
                            make_message("Also crashes here: %s", document_string(site, "kind")));
        json_array_append_new(locations, location);
    }
    return locations;
}

/* GitHub shows a related location only where the message links to it. */
static void link_sites(json_t *message, const json_t *sites)
{
    bytes_t linked = {0};
    text_append(&linked, "%s", document_string(message, "text"));
    size_t index;
    const json_t *site;
    json_array_foreach (sites, index, site) {
        const json_t *function = json_array_get(json_object_get(site, "logicalLocations"), 0);
        AUTO_JSON json_t *name = make_message("%s", document_string(function, "name"));
        text_append(&linked, "%s[%s](%zu)", index ? ", " : "\nAlso crashes in ",
                    document_string(name, "text"), member_count(site, "id"));
    }
    AUTO_FREE char *text = text_finish(&linked);
    json_object_set_new(message, "text", json_string(text));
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

static json_t *make_code_flows(struct repository *repository, const json_t *group)
{
    AUTO_JSON json_t *steps = json_array();
    size_t index;
    const json_t *step;
    json_array_foreach (json_object_get(json_object_get(group, "diagnosis"), "steps"), index,
                        step) {
        const json_t *frame = json_object_get(step, "frame");
        if (!path_of(repository, frame))
            continue;
        json_t *location = make_location(repository, frame);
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

static json_t *make_result(const struct report *report, struct repository *repository,
                           const json_t *group)
{
    const char *id = document_string(group, "id");
    const char *command = document_string(json_object_get(group, "reproducer"), "command");
    size_t inputs = member_count(group, "input_count");
    const char *diagnosis = document_string(json_object_get(group, "diagnosis"), "text");
    json_t *message =
        make_message("%s (group %s, %zu input%s).%s%s%s%s", document_string(group, "title"), id,
                     inputs, text_plural(inputs), *diagnosis ? " " : "", diagnosis,
                     *command ? " Reproduce with: " : "", command);
    json_t *sites = make_other_sites(repository, group);
    link_sites(message, sites);
    json_t *result = json_pack("{ss ss so}", "ruleId", rule_of(group), "level",
                               grade_of(group)->level, "message", message);
    json_object_set_new(result, "locations",
                        json_pack("[o]", make_main_location(report, repository, group)));
    json_object_set_new(result, "relatedLocations", sites);
    json_object_set_new(result, "codeFlows", make_code_flows(repository, group));
    json_object_set_new(result, "stacks", make_stacks(repository, group));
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
    json_t *rule = json_pack("{ss ss so}", "id", kind, "name", kind, "shortDescription",
                             make_message("%s", kind));
    json_object_set_new(rule, "fullDescription",
                        make_message("A fuzzer's input causes: %s.", kind));
    json_object_set_new(rule, "help", make_message("'igor show GROUP' gives the bug in full."));
    json_object_set_new(rule, "defaultConfiguration", json_pack("{ss}", "level", grade->level));
    json_object_set_new(rule, "properties",
                        json_pack("{s[s] ss ss}", "tags", "security", "precision", "high",
                                  "security-severity", grade->score));
    return rule;
}

/* One rule a kind, graded as its worst group. */
static json_t *make_rules(const json_t *bugs)
{
    AUTO_JSON json_t *seen = json_object();
    json_t *rules = json_array();
    for (size_t i = COUNT_OF(GRADES); i--;) {
        size_t index;
        const json_t *group;
        json_array_foreach (bugs, index, group)
            if (grade_of(group) == &GRADES[i] && !json_object_get(seen, rule_of(group))) {
                json_object_set_new(seen, rule_of(group), json_true());
                json_array_append_new(rules, make_rule(rule_of(group), &GRADES[i]));
            }
    }
    return rules;
}

void report_sarif(FILE *out, const struct report *report)
{
    AUTO(repository_free) struct repository repository = repository_find(report);
    /* GitHub closes the alert of a bug that is left out, so that takes proof of a fix. */
    AUTO_JSON json_t *bugs = json_array();
    json_array_extend(bugs, report->groups);
    json_array_extend(bugs, report->unproven);
    json_t *results = json_array();
    size_t index;
    const json_t *group;
    json_array_foreach (bugs, index, group)
        json_array_append_new(results, make_result(report, &repository, group));
    json_t *driver = json_pack("{ss ss so}", "name", "igor", "semanticVersion", IGOR_VERSION,
                               "rules", make_rules(bugs));
    json_t *run = json_pack("{s{so} s{s{so}} so}", "tool", "driver", driver, "originalUriBaseIds",
                            ROOT, "uri", make_uri(repository.root), "results", results);
    AUTO_JSON json_t *log =
        json_pack("{ss ss s[o]}", "$schema", SCHEMA, "version", "2.1.0", "runs", run);
    format_json(out, log, JSON_INDENT(2));
    fputc('\n', out);
}
