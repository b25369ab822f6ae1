#include "binary/program.h"

#include "arch/x86_64/checks.h"
#include "base/file.h"
#include "base/hash.h"
#include "binary/choice.h"
#include "elf/own_code.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>

#define NAMED_TAG (~0UL << PLACE_ADDRESS_BITS)

typedef VEC(struct module *) modules_t;

struct program {
    pthread_mutex_t lock;
    modules_t modules, decoded;
    struct map module_by_name;     /* by the hash of each path that it was asked for by */
    struct map sources;            /* a place to its source_frames_t */
    VEC(source_frames_t *) frames; /* owns all that have been handed out */
    uint32_t block_count;
};

struct program *program_create(const char *executable)
{
    struct program *program = xcalloc(1, sizeof *program);
    pthread_mutex_init(&program->lock, NULL);
    program_module(program, executable);
    return program;
}

static void module_destroy(struct module *module)
{
    code_destroy(module->code);
    source_index_destroy(module->source);
    records_destroy(module->records);
    map_each (entry, &module->access_types)
        free((struct access_type *)entry->value);
    map_free(&module->access_types);
    image_destroy(module->image);
    vec_free(&module->own_functions);
    vec_free(&module->chosen);
    free(module->path);
    free(module);
}

void program_destroy(struct program *program)
{
    if (!program)
        return;
    vec_each (module, &program->modules)
        module_destroy(*module);
    vec_each (frames, &program->frames) {
        source_frames_free(*frames);
        free(*frames);
    }
    vec_free(&program->frames);
    vec_free(&program->modules);
    vec_free(&program->decoded);
    map_free(&program->module_by_name);
    map_free(&program->sources);
    pthread_mutex_destroy(&program->lock);
    free(program);
}

/* Not from its folder, so that stored places still hold when a build is moved. */
static place_t make_tag(const struct module *module)
{
    uint64_t hash = hash_text(0, path_name(module->path));
    const struct section *only = NULL; /* a build id spares reading all of the file */
    if (module->image)
        vec_each (section, &module->image->sections)
            only = strcmp(section->name, ".note.gnu.build-id") != 0 ? only : section;
    if (module->image)
        vec_each (section, &module->image->sections)
            if (!only || section == only)
                hash = hash_bytes(hash, section->bytes, section->end - section->start);
    return hash << PLACE_ADDRESS_BITS;
}

static struct module *open_module(struct program *program, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL) ?: xstrdup(path);
    vec_each (known, &program->modules)
        if (!strcmp((*known)->path, real))
            return *known;
    struct module *module = xcalloc(1, sizeof *module);
    module->is_runtime = program->modules.count && own_code_is_runtime_library(path);
    module->path = TAKE(real);
    struct stat status;
    if (!stat(module->path, &status) && S_ISREG(status.st_mode) && !module->is_runtime)
        error_destroy(image_open(module->path, &module->image));
    if (module->image) {
        own_code_functions(module->image, &module->own_functions);
        module->is_large = choice_is_needed(&module->own_functions);
        module->source = source_index_create(module->image);
    }
    module->tag = program->modules.count ? make_tag(module) : 0;
    vec_push(&program->modules, module);
    return module;
}

struct module *program_module(struct program *program, const char *path)
{
    pthread_mutex_lock(&program->lock);
    uint64_t *known = map_at(&program->module_by_name, hash_text(0, path));
    if (!*known)
        *known = (uintptr_t)open_module(program, path);
    struct module *module = (struct module *)*known;
    pthread_mutex_unlock(&program->lock);
    return module;
}

struct module *program_module_at(struct program *program, place_t place)
{
    struct module *found = NULL;
    pthread_mutex_lock(&program->lock);
    vec_each (module, &program->modules)
        if ((*module)->tag == place - place_address(place))
            found = *module;
    pthread_mutex_unlock(&program->lock);
    return found;
}

struct module *program_executable(struct program *program)
{
    return program_module_at(program, 0);
}

static struct error *decode(struct module *module)
{
    AUTO_VEC ranges_t chosen = {0};
    struct code *code;
    choice_list_functions(&module->own_functions, &module->chosen, &chosen);
    TRY(code_create(module->image, module->is_large ? &chosen : &module->own_functions, &code));
    code_destroy(module->code);
    module->code = code;
    return NULL;
}

static void number_blocks(struct program *program)
{
    program->block_count = 0;
    vec_each (module, &program->decoded) {
        (*module)->first_block = program->block_count + 1;
        program->block_count += (*module)->code->blocks.count;
    }
}

struct error *program_decode(struct program *program, struct module *module)
{
    if (module->code)
        return NULL;
    TRY(decode(module));
    vec_push(&program->decoded, module);
    number_blocks(program);
    return NULL;
}

/* The line of a sanitizer's report is known better once its function is decoded. */
static void forget_reports(struct program *program, const struct module *module)
{
    map_each (entry, &program->sources) {
        const struct instruction *at = code_find_over(module->code, entry->key - module->tag);
        if (at && at->flags & CALLS_REPORT)
            entry->value = 0;
    }
}

struct error *program_decode_again(struct program *program)
{
    vec_each (module, &program->decoded)
        if ((*module)->is_large) {
            TRY(decode(*module));
            forget_reports(program, *module);
        }
    number_blocks(program);
    return NULL;
}

uint32_t program_stable_block(const struct program *program, uint32_t block)
{
    return hash_number(0, program_block_place(program, block));
}

uint32_t program_block_count(const struct program *program)
{
    return program->block_count;
}

place_t program_block_place(const struct program *program, uint32_t block)
{
    vec_each (module, &program->decoded)
        if (block - (*module)->first_block < (*module)->code->blocks.count)
            return (*module)->tag | (*module)->code->blocks.items[block - (*module)->first_block];
    return 0;
}

/* Needs the lock. */
static const source_frames_t *define(struct program *program, place_t place,
                                     source_frames_t *frames)
{
    uint64_t *known = map_at(&program->sources, place);
    if (*known) {
        source_frames_free(frames);
        return (const source_frames_t *)*known;
    }
    vec_each (frame, frames) {
        /* A line without a column may be a guess, which other code of its function shares. */
        bool is_exact = frame->line && (frame->column || frame != frames->items);
        uint64_t position =
            is_exact ? (uint64_t)frame->line << 32 | (uint32_t)frame->column : place;
        frame->id = hash_text(hash_text(position, frame->function), frame->file ?: "");
    }
    vec_push(&program->frames, xmemdup(frames, sizeof *frames));
    *known = (uintptr_t)*vec_last(&program->frames);
    *frames = (source_frames_t){0};
    return (const source_frames_t *)*known;
}

/* GCC gives the call of a sanitizer's report no line, so it seems to have that of whatever code
 * lies before it. The check that leads there has the line of the access. */
static uint64_t address_with_line(const struct module *module, const struct range *function,
                                  uint64_t address)
{
    const struct instruction *call =
        module->code && function ? code_find_over(module->code, address) : NULL;
    if (!call || !(call->flags & CALLS_REPORT) || !source_is_from_gcc(module->source, address))
        return address;
    AUTO_VEC u32s_t branches = {0};
    checks_find_branches(module->code, *function, call, &branches);
    vec_each (branch, &branches)
        if (source_line_number(module->source, *branch) !=
            source_line_number(module->source, branches.items[0]))
            return address; /* only a run can tell which */
    return branches.count ? branches.items[0] : address;
}

const source_frames_t *program_source(struct program *program, place_t place)
{
    static const source_frames_t none;
    struct module *module = program_module_at(program, place);
    pthread_mutex_lock(&program->lock);
    const source_frames_t *frames = (const source_frames_t *)map_get(&program->sources, place);
    if (!frames && module && module->image) {
        uint64_t address = place_address(place);
        const struct range *function = ranges_find(&module->own_functions, address);
        AUTO_FREE char *unnamed =
            xformat("%s+0x%" PRIx64, path_name(module->path), function ? function->start : address);
        source_frames_t found = {0};
        source_lookup(module->source, address_with_line(module, function, address), unnamed,
                      &found);
        frames = define(program, place, &found);
    }
    pthread_mutex_unlock(&program->lock);
    return frames ?: &none;
}

const struct source_frame *program_frame(struct program *program, struct spot spot)
{
    const source_frames_t *frames = program_source(program, spot.place);
    for (size_t i = spot.level; i < frames->count; i++)
        if (!frames->items[i].is_standard)
            return &frames->items[i];
    return NULL;
}

const struct source_frame *program_own_frame(struct program *program, place_t place)
{
    return program_frame(program, (struct spot){place});
}

bool program_is_own(struct program *program, place_t place)
{
    const struct module *module = program_module_at(program, place);
    return (!module || ranges_find(&module->own_functions, place_address(place))) &&
           program_own_frame(program, place);
}

void program_define(struct program *program, place_t place, source_frames_t *frames)
{
    pthread_mutex_lock(&program->lock);
    define(program, place, frames);
    pthread_mutex_unlock(&program->lock);
}

place_t program_define_named(struct program *program, const char *function, const char *file,
                             int line, int column)
{
    uint64_t hash =
        hash_text(hash_text((uint64_t)line << 32 | (uint32_t)column, function), file ?: "");
    place_t place = NAMED_TAG | place_address(hash);
    source_frames_t frames = {0};
    vec_push(&frames, {xstrdup(function), file ? xstrdup(file) : NULL, line, column,
                       own_code_is_standard(function, file)});
    program_define(program, place, &frames);
    return place;
}

struct source_variable program_find_variable(struct program *program, place_t place,
                                             enum variable_role role, uint8_t reg)
{
    const struct module *module = program_module_at(program, place);
    if (!module || !module->code)
        return (struct source_variable){0};
    pthread_mutex_lock(&program->lock);
    struct source_variable variable = variables_find(module->code, place_address(place), role, reg);
    pthread_mutex_unlock(&program->lock);
    return variable;
}

/* Takes the lock, if it returns true. */
static bool lock_scope(struct program *program, struct spot spot, struct scope *ret)
{
    const struct module *module = program_module_at(program, spot.place);
    if (!module || !module->image)
        return false;
    pthread_mutex_lock(&program->lock);
    bool is_open = scope_open(module->image, place_address(spot.place), ret);
    for (unsigned i = 0; is_open && i < spot.level; i++)
        is_open = scope_leave(ret);
    if (!is_open)
        pthread_mutex_unlock(&program->lock);
    return is_open;
}

void program_list_expressions(struct program *program, struct spot spot, struct mentions mentions,
                              expressions_t *ret)
{
    struct scope scope;
    if (!lock_scope(program, spot, &scope))
        return;
    expressions_list(&scope, place_address(spot.place), mentions, ret);
    pthread_mutex_unlock(&program->lock);
}

int program_declared_at(struct program *program, struct spot spot, const char *name)
{
    struct scope scope;
    if (!lock_scope(program, spot, &scope))
        return 0;
    int line = scope_declared_at(&scope, name);
    pthread_mutex_unlock(&program->lock);
    return line;
}

bool program_takes_result(struct program *program, place_t place, int64_t size)
{
    struct scope scope;
    if (!lock_scope(program, (struct spot){place}, &scope))
        return false;
    bool takes = scope_takes_result(&scope, size);
    pthread_mutex_unlock(&program->lock);
    return takes;
}

/* Takes the lock, unless it returns NULL for a place that is not traced. */
static struct module *lock_records(struct program *program, place_t place)
{
    struct module *module = program_module_at(program, place);
    if (!module || !module->code)
        return NULL;
    pthread_mutex_lock(&program->lock);
    module->records = module->records ?: records_create(module->image);
    return module;
}

struct access_type program_find_type(struct program *program, place_t place)
{
    struct module *module = lock_records(program, place);
    if (!module)
        return (struct access_type){0};
    struct access_type type;
    uint64_t *known = map_at(&module->access_types, place);
    if (!*known) {
        type = variables_find_type(module->code, module->records, place_address(place));
        *known = (uintptr_t)xmemdup(&type, sizeof type);
    }
    type = *(const struct access_type *)*known;
    pthread_mutex_unlock(&program->lock);
    return type;
}

const struct record_type *program_find_class(struct program *program, place_t place)
{
    const struct module *module = lock_records(program, place);
    if (!module)
        return NULL;
    const struct record_type *record = records_find_class(module->records, place_address(place));
    pthread_mutex_unlock(&program->lock);
    return record;
}

bool program_is_a(struct program *program, place_t place, const struct record_type *whole,
                  const struct record_type *part)
{
    const struct module *module = lock_records(program, place);
    if (!module)
        return false;
    bool is_a = records_is_a(module->records, whole, part);
    pthread_mutex_unlock(&program->lock);
    return is_a;
}

bool program_types_agree(struct program *program, place_t place, struct mistaking types,
                         int64_t offset)
{
    const struct module *module = lock_records(program, place);
    if (!module)
        return true;
    bool agree = records_agree(module->records, types.real, types.held, offset);
    pthread_mutex_unlock(&program->lock);
    return agree;
}

struct typing program_find_typing(struct program *program, place_t place, unsigned level,
                                  struct mistaking types)
{
    const source_frames_t *frames = program_source(program, place);
    const struct module *module = level < frames->count ? lock_records(program, place) : NULL;
    if (!module)
        return (struct typing){0};
    struct typing typing = records_find_typing(module->records, place_address(place), level,
                                               frames->items[level].line, types);
    pthread_mutex_unlock(&program->lock);
    return typing;
}

bool program_takes_flag(struct program *program, place_t place)
{
    const struct module *module = program_module_at(program, place);
    pthread_mutex_lock(&program->lock);
    bool takes = module && module->image && source_takes_flag(module->source, place_address(place));
    pthread_mutex_unlock(&program->lock);
    return takes;
}

const struct instruction *program_instruction_at(struct program *program, place_t place)
{
    const struct module *module = place ? program_module_at(program, place) : NULL;
    return module && module->code ? code_find_over(module->code, place_address(place)) : NULL;
}

place_t program_instruction(struct program *program, place_t place)
{
    const struct instruction *instruction = program_instruction_at(program, place);
    return instruction ? place - place_address(place) + instruction->address : 0;
}

place_t program_after(struct program *program, place_t place)
{
    const struct instruction *instruction = program_instruction_at(program, place);
    return instruction ? program_instruction(program, place) + instruction->length : 0;
}
