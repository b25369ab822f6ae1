#include "fix/patch.h"

#include "base/hash.h"
#include "base/text.h"

void patch_free(struct patch *patch)
{
    vec_each (edit, &patch->edits) {
        free(edit->file);
        free(edit->text);
    }
    vec_free(&patch->edits);
}

static int compare_places(const struct edit *a, const struct edit *b)
{
    return strcmp(a->file, b->file) ?: COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

static bool has_edit(const struct patch *patch, const struct edit *edit)
{
    vec_each (own, &patch->edits)
        if (!compare_places(own, edit) && !strcmp(own->text, edit->text))
            return true;
    return false;
}

static bool overlaps(const struct patch *patch, const struct edit *edit)
{
    vec_each (own, &patch->edits)
        if (!strcmp(own->file, edit->file) && own->start < edit->end && edit->start < own->end)
            return true;
    return false;
}

bool patch_add(struct patch *patch, const struct edit *edits, size_t count)
{
    AUTO_VEC VEC(struct edit) fresh = {0};
    for (size_t i = 0; i < count; i++) {
        if (has_edit(patch, &edits[i]))
            continue;
        if (overlaps(patch, &edits[i]))
            return false;
        vec_push(&fresh, edits[i]);
    }
    /* Insertions at one place keep their order. */
    vec_each (edit, &fresh) {
        vec_push(&patch->edits, {0});
        struct edit *place = vec_last(&patch->edits);
        for (; place > patch->edits.items && compare_places(place - 1, edit) > 0; place--)
            *place = place[-1];
        *place = (struct edit){xstrdup(edit->file), edit->start, edit->end, xstrdup(edit->text)};
    }
    return true;
}

void patch_list_files(const struct patch *patch, strings_t *ret)
{
    vec_each (edit, &patch->edits)
        if (!strings_contain(ret, edit->file))
            vec_push(ret, xstrdup(edit->file));
}

void patch_apply(const struct patch *patch, const char *file, const bytes_t *original, bytes_t *ret)
{
    size_t done = 0;
    ret->count = 0;
    vec_each (edit, &patch->edits) {
        if (strcmp(edit->file, file) != 0)
            continue;
        vec_append(ret, original->items + done,
                   MIN(MAX(edit->start, done), original->count) - done);
        vec_append(ret, edit->text, strlen(edit->text));
        done = MIN(MAX(edit->end, done), original->count);
    }
    vec_append(ret, original->items + done, original->count - done);
}

uint64_t patch_hash(const struct patch *patch)
{
    uint64_t hash = 1;
    vec_each (edit, &patch->edits) {
        hash = hash_text(hash_text(hash, edit->file), edit->text);
        hash = hash_number(hash_number(hash, edit->start), edit->end);
    }
    return hash;
}

/* As numbers, since neither names nor sources need be UTF-8. */
static json_t *pack_bytes(const char *text)
{
    json_t *bytes = json_array();
    for (; *text; text++)
        json_array_append_new(bytes, json_integer((uint8_t)*text));
    return bytes;
}

static char *unpack_bytes(const json_t *bytes)
{
    bytes_t text = {0};
    for (size_t i = 0; i < json_array_size(bytes); i++)
        vec_push(&text, json_integer_value(json_array_get(bytes, i)));
    return text_finish(&text);
}

json_t *patch_to_json(const struct patch *patch)
{
    json_t *edits = json_array();
    vec_each (edit, &patch->edits)
        json_array_append_new(edits,
                              json_pack("[oIIo]", pack_bytes(edit->file), (json_int_t)edit->start,
                                        (json_int_t)edit->end, pack_bytes(edit->text)));
    return edits;
}

bool patch_add_json(struct patch *patch, const json_t *edits)
{
    AUTO(patch_free) struct patch other = {0};
    size_t index;
    const json_t *edit;
    json_array_foreach (edits, index, edit)
        vec_push(&other.edits, {unpack_bytes(json_array_get(edit, 0)),
                                json_integer_value(json_array_get(edit, 1)),
                                json_integer_value(json_array_get(edit, 2)),
                                unpack_bytes(json_array_get(edit, 3))});
    return patch_add(patch, other.edits.items, other.edits.count);
}
