/* Steps that live for as long as others need them. */
#pragma once

#include "workflows/reader.h"

key_reader services_read;
key_reader services_read_ready_timeout;

/* Checks a step whose indices are settled. */
void services_check(struct draft *draft);
