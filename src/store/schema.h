/* The store's tables, and the way from each released version of them to the current one. */
#pragma once

#include "store/store.h"

/* A change to the schema or a stored document needs a new version, and a migration. */
enum { STORE_VERSION = 3 };

/* Checks that the file is igor's store, and creates or migrates its tables. For STORE_READ the
 * migration is made in memory, so that the file may be read-only and stays as it is. */
struct error *schema_prepare(struct store *store, enum store_mode mode);
