/* A job's history, as its store gives it to the controller. */
#pragma once

#include "runtime/model/history.h"

void history_transfer(struct wire *wire, struct history *history);
