/* A step's fingerprint, which jobs store, so that its definition must never change.
 *
 * It is the 64-bit FNV-1a hash, as 16 hexadecimal digits, of the step's keys as one map. A text is written as
 * a double quote, its bytes and a NUL; a list as "[", its items and "]"; and a map as "{", each key and
 * value, and "}". Keys are sorted by their bytes, except in `matrix`, where their order numbers the indices.
 * `env` includes the entries of the workflow's `defaults`. */
#pragma once

#include "workflows/keys.h"

/* To free. `default_env` may be NULL. */
NEVER_NULL char *fingerprint_step(const struct keyed *keys, const struct entry *default_env);
