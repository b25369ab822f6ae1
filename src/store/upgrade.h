/* Brings what earlier versions stored into today's shape, so that no other folder knows of them. */
#pragma once

#include "store/store.h"

/* Both need today's tables, and an open transaction. */
struct error *upgrade_documents(struct store *store);
/* For a writer: adds what only a triage needs, brings back files that the output folder lacks, and
 * drops what it must not hold. */
struct error *upgrade_folder(struct store *store);
