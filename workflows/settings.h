/* The settings files: the system's, the user's, and the one that --config names. */
#pragma once

#include "workflows/reader.h"

/* Holds their text and nodes while a workflow is read. A zeroed one is empty. */
struct settings_files {
    struct settings_file {
        char *path;
        struct buffer text;
        struct document document;
    } files[MOST_FILES - 1];
    size_t count;
};

/* Gives the reader their `defaults`, and the job its pools. `config` may be NULL.
 * Fails if one cannot be read at all, since the workflow may be sound only with it. */
int settings_read(struct settings_files *settings, struct reader *reader, const char *config);
void settings_files_clear(struct settings_files *settings);
