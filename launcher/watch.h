/* "muster status --watch": asks for an overview again and again, and shows it. */
#pragma once

#include "launcher/target.h"
#include "runtime/link/overview.h"

/* Returns once the target has ended; with job 0, once no job is live. */
int watch_run(struct session *session, struct target *target, bool as_json, struct error *error);

/* watch_gather.c */

/* What the search for a folder's live jobs carries from one round to the next. It starts zeroed. */
struct lookout {
    struct idset seen;
    struct idset private_jobs; /* the live ones */
    struct idset shown;        /* in the latest round that found any */
    int64_t revisited;         /* ended jobs are looked at in turn, since they may be resumed */
    bool is_over;
};

/* Each fills a zeroed overview. The first returns 1 once the target has ended. */
int gather_job(struct session *session, struct target *target, int64_t most_rows, struct overview *overview,
               struct error *error);
void gather_folder(struct session *session, struct lookout *lookout, int64_t most_rows,
                   struct overview *overview);
void lookout_clear(struct lookout *lookout);

/* watch_picture.c */

struct frame {
    size_t columns;
    size_t lines;
    bool has_colour;
    bool wraps; /* sentences are fitted to the columns too, and not only tables */
};

/* Appends whole lines. */
void picture_draw(const struct overview *overview, const struct frame *frame, struct buffer *out);

/* watch_json.c */

void overview_print_json(const struct overview *overview);
