/* Pieces of a report's page. All text that comes from a job goes through html_text(). */
#pragma once

#include "runtime/base/buffer.h"
#include "runtime/base/units.h"
#include "runtime/model/status.h"

/* For an element or a quoted attribute. It is cut once it has taken `most` bytes, so the size of a page does
 * not depend on what the text holds. What is not printable is spelt out. */
void html_text(struct buffer *out, const char *text, size_t most);
/* STEP/INDEX, or only STEP if it has no indices. */
void html_index(struct buffer *out, const struct step_status *step, int64_t index, size_t most);
void html_badge(struct buffer *out, enum state state);
/* A line in small print. The format and its arguments are markup. */
PRINTF_LIKE(2, 3) void html_note(struct buffer *out, const char *format, ...);
/* One entry of a legend, with a swatch of that class. */
void html_key(struct buffer *out, const char *class, const char *text);

/* 1,234,567. */
struct quantity count_format(uint64_t count);
/* As duration_format(), without its smaller units once it is long. */
struct quantity span_format(int64_t ms);
const char *plural(uint64_t count);

extern const char report_style[];
