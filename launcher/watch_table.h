/* The table in a picture: a row with a bar and figures for each step or job. */
#pragma once

#include "launcher/watch_canvas.h"

/* Draws at most `most_rows`, each with up to `why_lines` under it, and says what was left out. */
void headways_draw(struct canvas *canvas, const struct overview *overview, size_t most_rows,
                   size_t why_lines);

/* 999 days. Beyond it, a time left is not spelt out. */
#define FAR_OFF_MS (INT64_C(999) * 24 * 3600 * 1000)

enum ink state_ink(enum state state);
/* To two units at most: "40s", "3m20s", "12d4h". */
struct quantity time_left_format(int64_t ms);
