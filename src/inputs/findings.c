#include "inputs/findings.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/map.h"
#include "base/text.h"
#include "inputs/own_files.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum role { ROLE_INPUT, ROLE_PASSING, ROLE_HANG, ROLE_NONE };
enum { MAX_EXTENSION = 12 };

struct walk {
    struct findings *findings;
    struct map folders; /* those visited, so that a loop of links ends */
};

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (!fnmatch(*patterns, name, 0))
            return true;
    return false;
}

static bool holds(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    return !access(path, F_OK);
}

static bool is_crash_folder(const char *name)
{
    return matches_any(name, (const char *const[]){"crashes", "crashes.*", NULL});
}

static bool is_afl_instance(const char *folder)
{
    return holds(folder, "fuzzer_stats") || holds(folder, "fuzzer_setup") ||
           (holds(folder, "crashes") && holds(folder, "queue"));
}

static bool is_afl_readme(const char *path)
{
    static const char opening[] = "Command line used to find this crash";
    AUTO_VEC bytes_t text = {0};
    error_destroy(file_read(path, 1 << 20, &text));
    return text.count >= strlen(opening) && !memcmp(text.items, opening, strlen(opening));
}

static enum role file_role(const char *folder, const char *name, const char *path)
{
    static const char *const by_products[] = {
        "HONGGFUZZ.REPORT.TXT",
        "HF.sanitizer.log*", /* honggfuzz */
        "fuzz-[0-9]*.log",
        "slow-unit-*", /* libFuzzer */
        "*.metadata",
        "*.lafl_lock", /* LibAFL, whose names are hidden too */
        NULL};
    if (!strcmp(name, "README.txt") && (is_crash_folder(path_name(folder)) || is_afl_readme(path)))
        return ROLE_NONE;
    if (!fnmatch("*.honggfuzz.cov", name, 0))
        return ROLE_PASSING;
    return matches_any(name, by_products) ? ROLE_NONE : ROLE_INPUT;
}

static enum role folder_role(const char *name, bool in_instance)
{
    if (!strcmp(name, "queue") || !strcmp(name, "corpus"))
        return ROLE_PASSING;
    if (in_instance && matches_any(name, (const char *const[]){"hangs", "hangs.*", NULL}))
        return ROLE_HANG;
    return in_instance && !is_crash_folder(name) ? ROLE_NONE : ROLE_INPUT;
}

/* An output folder that is met on the way goes whole, with what the user keeps in it. One that a
 * fuzzer writes to as well loses only igor's files, or tomorrow's crashes would go unseen. */
static bool is_left_to_igor(const char *name, const char *path)
{
    return own_files_include(path) || (folder_exists(path) && own_files_are_in(path) &&
                                       !is_crash_folder(name) && !is_afl_instance(path));
}

/* Takes `location` and `problem`. */
static struct error *add_file(struct findings *findings, enum role role, const char *path,
                              char *location, char *problem)
{
    if (role == ROLE_INPUT) {
        vec_push(&findings->inputs, {xstrdup(path), location, problem});
    } else {
        findings->hang_count += role == ROLE_HANG;
        if (role == ROLE_PASSING && !problem)
            vec_push(&findings->passing, xstrdup(path));
        free(location);
        free(problem);
    }
    if (findings->inputs.count <= MAX_INPUT_COUNT)
        return NULL;
    return error_create(
        "there are more than %d inputs, which is igor's limit; triage them in parts",
        MAX_INPUT_COUNT);
}

static struct error *add_folder(struct walk *walk, enum role role, const char *folder);

static struct error *add_entries(struct walk *walk, enum role role, const char *folder,
                                 const strings_t *names)
{
    AUTO_FREE char *location = realpath(folder, NULL) ?: xstrdup(folder);
    bool is_instance = role == ROLE_INPUT && is_afl_instance(folder);
    if (role == ROLE_INPUT)
        vec_push(&walk->findings->folders, xstrdup(folder));
    if (is_instance)
        vec_push(&walk->findings->instances, xstrdup(folder));
    vec_each (name, names) {
        AUTO_FREE char *path = path_join(folder, *name);
        TRY(interrupt_check());
        if (**name == '.' || is_left_to_igor(*name, path))
            continue;
        if (folder_exists(path))
            TRY(add_folder(walk, role == ROLE_INPUT ? folder_role(*name, is_instance) : role,
                           path));
        else if (!is_instance)
            TRY(add_file(walk->findings, MAX(role, file_role(location, *name, path)), path,
                         path_join(location, *name), NULL));
    }
    return NULL;
}

static struct error *add_folder(struct walk *walk, enum role role, const char *folder)
{
    struct stat status;
    if (role == ROLE_NONE || stat(folder, &status) ||
        !map_add(&walk->folders, hash_number(status.st_dev, status.st_ino)))
        return NULL;
    AUTO(strings_free) strings_t names = {0};
    struct error *error = folder_list(folder, &names);
    if (!error)
        return add_entries(walk, role, folder, &names);
    char *problem = TAKE(error->message);
    error_destroy(error);
    return add_file(walk->findings, role, folder, findings_location(folder), problem);
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    return strcmp(x->location, y->location) ?: COMPARE(y->is_named, x->is_named) ?: strcmp(x->path, y->path);
}

static void finding_free(struct finding *finding)
{
    free(finding->path);
    free(finding->location);
    free(finding->problem);
}

static struct error *add_path(struct findings *findings, enum role role, const char *path)
{
    struct stat status;
    if (lstat(path, &status))
        return error_os("no such input; name a file or a fuzzer's output folder. %s", path);
    if (!folder_exists(path)) {
        TRY(add_file(findings, role, path, findings_location(path), NULL));
        if (role == ROLE_INPUT)
            vec_last(&findings->inputs)->is_named = true;
        return NULL;
    }
    if (own_files_fill(path))
        return NULL;
    struct walk walk = {findings};
    struct error *error = add_folder(&walk, role, path);
    map_free(&walk.folders);
    return error;
}

struct error *findings_add(struct findings *findings, char *const *paths, size_t count)
{
    struct error *first = NULL;
    for (size_t i = 0; i < count; i++) {
        struct error *error = add_path(findings, ROLE_INPUT, paths[i]);
        if (first)
            error_destroy(error);
        first = first ?: error;
    }
    vec_sort(&findings->inputs, compare_findings);
    size_t kept = 0;
    vec_each (finding, &findings->inputs) {
        if (kept && !strcmp(finding->location, findings->inputs.items[kept - 1].location))
            finding_free(finding);
        else
            findings->inputs.items[kept++] = *finding;
    }
    findings->inputs.count = kept;
    return first;
}

struct error *findings_add_passing(struct findings *findings, const char *path)
{
    return add_path(findings, ROLE_PASSING, path);
}

void findings_drop_inputs(struct findings *findings)
{
    vec_each (finding, &findings->inputs)
        finding_free(finding);
    vec_free(&findings->inputs);
}

void findings_free(struct findings *findings)
{
    findings_drop_inputs(findings);
    strings_free(&findings->passing);
    strings_free(&findings->instances);
    strings_free(&findings->folders);
}

char *findings_location(const char *path)
{
    AUTO_FREE char *folder = xformat("%.*s.", (int)(path_name(path) - path), path);
    AUTO_FREE char *real = realpath(folder, NULL);
    return real ? path_join(real, path_name(path)) : xstrdup(path);
}

double findings_time(const char *path)
{
    /* "id:000012,sig:06,src:000003,time:8312,execs:20771,op:havoc,rep:4" */
    const char *field = strstr(path_name(path), ",time:");
    return field ? (double)strtoull(field + strlen(",time:"), NULL, 10) / 1000 : -1;
}

/* Whether the dot at `dot` starts an extension that stops at `end`. A number alone is a counter. */
static bool is_extension(const char *name, const char *dot, const char *end)
{
    if (!dot || dot == name || end - dot - 1 > MAX_EXTENSION)
        return false;
    bool has_letter = false;
    for (const char *at = dot + 1; at < end; at++) {
        if (!isalnum((uint8_t)*at) && !strchr("_+-", *at))
            return false;
        has_letter |= isalpha((uint8_t)*at) != 0;
    }
    return has_letter;
}

/* AFL++ and honggfuzz both end a name with the extension that -e gave them. Without -e, AFL++ adds
 * none, and honggfuzz adds ".fuzz" after the faulting instruction. */
const char *findings_suffix(const char *path)
{
    static const char *const made_up[] = {"SIG*.PC.*.fuzz", "*.honggfuzz.cov", NULL};
    static const char *const packers[] = {".gz", ".bz2", ".xz", ".zst", NULL};
    const char *name = path_name(path), *end = name + strlen(name);
    if (matches_any(name, made_up))
        return end;
    const char *instruction = strstr(name, ".INSTR.");
    name = instruction ? instruction + strlen(".INSTR.") : name;
    const char *dot = strrchr(name, '.');
    if (!is_extension(name, dot, end))
        return end;
    const char *inner = memrchr(name, '.', dot - name); /* as in ".tar.gz" */
    return matches_any(dot, packers) && is_extension(name, inner, dot) ? inner : dot;
}

bool findings_is_record(const char *path)
{
    /* "RECORD:000002,cnt:000017": the crash's number, then the place in its sequence */
    return !fnmatch("RECORD:[0-9]*,cnt:[0-9]*", path_name(path), 0);
}

/* AFL++ writes the command to `cmdline`, a word a line. All of AFL's kin put their own whole
 * command line in fuzzer_stats. */
static char *read_command(const char *instance)
{
    AUTO_FREE char *words_path = path_join(instance, "cmdline"),
                   *stats_path = path_join(instance, "fuzzer_stats");
    AUTO_VEC bytes_t bytes = {0};
    error_destroy(file_read(words_path, 1 << 20, &bytes));
    bool has_words = bytes.count;
    if (!has_words)
        error_destroy(file_read(stats_path, 1 << 20, &bytes));
    AUTO_FREE char *text = text_finish(&bytes);
    char *rest = has_words ? text : strstr(strstr(text, "command_line") ?: "", " -- ");
    if (rest && !has_words)
        rest[strcspn(rest, "\n")] = '\0';
    AUTO_VEC strings_t words = {0};
    for (char *word; (word = strsep(&rest, has_words ? "\r\n" : " \r"));)
        if (*word && (words.count || strcmp(word, "--") != 0))
            vec_push(&words, word);
    vec_push(&words, NULL);
    return words.count > 1 ? text_shell_command(words.items) : NULL;
}

char *findings_recorded_command(const struct findings *findings)
{
    char *command = NULL;
    vec_each (instance, &findings->instances)
        command = command ?: read_command(*instance);
    return command;
}
