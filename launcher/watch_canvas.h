/* Lines of text within a frame. All that is put here is made printable, and is cut at the frame's edge. */
#pragma once

#include "launcher/watch.h"

/* As a terminal numbers them. */
enum ink {
    INK_PLAIN = 0,
    INK_BOLD = 1,
    INK_FAINT = 2,
    INK_RED = 31,
    INK_GREEN = 32,
    INK_YELLOW = 33,
    INK_CYAN = 36,
};

struct canvas {
    const struct frame *frame;
    struct buffer text;
    size_t lines;  /* those beyond the frame are counted, and not kept */
    size_t column; /* the next */
    size_t gap;    /* blanks that are written only if more follows */
};

void canvas_put(struct canvas *canvas, enum ink ink, const char *text);
/* Takes exactly `width` columns, and leaves a gap after them. */
void canvas_cell(struct canvas *canvas, enum ink ink, const char *text, size_t width, bool to_right);
void canvas_repeat(struct canvas *canvas, enum ink ink, char mark, size_t count);
void canvas_end_line(struct canvas *canvas);
/* On lines of its own: at most `most_lines`, if the frame wraps. */
void canvas_sentence(struct canvas *canvas, enum ink ink, size_t indent, const char *text, size_t most_lines);

#define CELL_GAP 2
