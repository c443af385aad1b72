/* The terminal on stdout, for a picture that is painted over and over. That happens on the alternate screen,
 * which nothing else scrolls or refolds. However the command ends or is suspended, the terminal is put back
 * as it was, with the last picture printed on it. Signal handlers see to that, so there is only one screen.
 */
#pragma once

#include "launcher/watch.h"

/* Returns false, and does nothing, unless stdout is a terminal that can move its cursor. A change of its
 * size, and being continued, then interrupt poll(). */
bool screen_open(void);
struct frame screen_frame(void);

/* Paints `picture` unless the command is in the background. `keepsake` is what will stay on the terminal. */
void screen_show(const struct buffer *picture, const struct buffer *keepsake);
/* The same for a picture that is the last. */
void screen_keep(const struct buffer *keepsake);
void screen_close(void);
