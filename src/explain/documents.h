/* Frames and crashes as the JSON that the store keeps. The caller releases what is returned. */
#pragma once

#include "crash/crash.h"

#include <jansson.h>

/* A string that is safe to store and show, whatever bytes `text` holds; null for NULL. */
json_t *document_text(const char *text);
/* A member of an object as a string, or "". It belongs to the object. */
const char *document_string(const json_t *object, const char *name);
/* The same for an integer, or 0. */
json_int_t document_integer(const json_t *object, const char *name);

/* Appends the own frames at a place to an array. */
void document_add_frames(json_t *array, struct program *program, place_t place);
/* The innermost own frame at a place, or NULL. */
json_t *document_frame(struct program *program, place_t place);
json_t *document_spot(struct program *program, struct spot spot);
/* A function's name for a title: without template arguments and outer namespaces. The caller frees
 * it. */
char *document_short_name(const char *function);

json_t *document_crash(const struct crash *crash, struct program *program);
/* Also teaches the program the frames that are known by name only. */
void document_read_crash(const json_t *document, struct program *program, struct crash *ret);

/* A hash of the functions and lines of the top `depth` frames in an array. */
uint64_t document_hash_stack(const json_t *stack, size_t depth);

/* What can be said of a bug from one crash's document: title, kind, severity and stack. */
json_t *document_bug(const json_t *crash, enum outcome outcome, unsigned depth);
/* Its title, without the frames above number `first`. */
json_t *document_title(const json_t *bug, size_t first);
/* Whether an array of bugs, which may be NULL, has the one with this id. */
bool document_lists(const json_t *bugs, const char *id);
/* Whether a bug only runs into the limit on time or memory. Gates pass over those unless asked. */
bool document_is_limit(const json_t *bug);
