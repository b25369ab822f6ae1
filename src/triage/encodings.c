#include "triage/encodings.h"

#include "experiment/norms.h"
#include "experiment/repair.h"
#include "reduce/trial.h"

#include <jansson.h>

static void code_norms(struct codec *codec, void *value)
{
    struct norms *norms = value;
    CODE(codec, norms->runs);
    CODE_COUNT(codec, &norms->norms);
    vec_each (norm, &norms->norms) {
        CODE(codec, norm->runs);
        CODE(codec, norm->low);
        CODE(codec, norm->high);
        CODE(codec, norm->has_zero);
        CODE(codec, norm->usual);
        for (size_t i = 0; i < NORM_EXAMPLES; i++)
            CODE(codec, norm->examples[i]);
    }
}

static void release_norms(void *value)
{
    norms_free(value);
}

static void code_repair(struct codec *codec, void *value)
{
    enum repair_result *result = value;
    CODE_AT_MOST(codec, *result, REPAIR_MOVED);
    codec_require(codec, *result != REPAIR_UNTRIED);
}

static void code_reaction(struct codec *codec, void *value)
{
    CODE_AT_MOST(codec, *(enum reaction *)value, REACTION_CRASH);
}

static void code_reduction(struct codec *codec, void *value)
{
    struct specimen *specimen = value;
    codec_bytes(codec, &specimen->bytes);
    CODE_COUNT(codec, &specimen->graph);
    vec_each (edge, &specimen->graph) {
        CODE(codec, edge->key);
        CODE(codec, edge->hits);
        codec_require(codec, edge == specimen->graph.items || edge[-1].key < edge->key);
    }
}

static void release_reduction(void *value)
{
    specimen_free(value);
}

static void code_document(struct codec *codec, void *value)
{
    json_t **document = value;
    AUTO_VEC bytes_t text = {0};
    if (codec->output) {
        text.items = (uint8_t *)json_dumps(*document, JSON_COMPACT);
        text.count = strlen((char *)text.items);
    }
    codec_bytes(codec, &text);
    if (!codec->output)
        *document = json_loadb((const char *)text.items, text.count, 0, NULL);
    codec_require(codec, json_is_object(*document));
}

static void release_document(void *value)
{
    json_decref(*(json_t **)value);
}

const struct encoding NORMS_ENCODING = {"norms", 2, sizeof(struct norms), code_norms,
                                        release_norms};
const struct encoding REPAIR_ENCODING = {"repair", 3, sizeof(enum repair_result), code_repair};
const struct encoding REACTION_ENCODING = {"reaction", 1, sizeof(enum reaction), code_reaction};
const struct encoding GUARDS_ENCODING = {"guards", 3, sizeof(json_t *), code_document,
                                         release_document};
const struct encoding REDUCTION_ENCODING = {"reduction", 1, sizeof(struct specimen), code_reduction,
                                            release_reduction};
const struct encoding EXPLANATION_ENCODING = {"explanation", 6, sizeof(json_t *), code_document,
                                              release_document};
