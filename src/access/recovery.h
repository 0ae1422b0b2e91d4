/* recovery.h: rebuilds the access point's memory from the store. Every start does this, after a crash or not.
 */
#pragma once

#include "access/access.h"

bool recovery_load(struct access *access, struct store *store, struct error *err);
