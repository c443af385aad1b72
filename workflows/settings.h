/* Reads settings, in layers: the system's file, the user's, the one that --config names, and what
 * `config set` has changed. A list of layers holds the name and the text of each in turn. */
#pragma once

#include "runtime/model/settings.h"
#include "workflows/reader.h"
#include "workflows/settings_bursts.h"

/* The name of the last layer, which no file can have. */
#define CHANGES_LAYER ""

/* Holds their text and nodes while they are in use. A zeroed one is empty. */
struct settings_files {
    struct settings_file {
        char *path;
        struct buffer text;
        struct document document;
    } files[MOST_FILES - 1];
    size_t count;
    struct burst_drafts bursts;
    struct settings values; /* without layers or pools */
};

/* Gives the reader their `defaults`, and the job its pools. `config` may be NULL.
 * Fails if one cannot be read at all, since the workflow may be sound only with it. */
int settings_read(struct settings_files *settings, struct reader *reader, const char *config);
/* The same from a list of layers, without touching a file. */
int settings_reread(struct settings_files *settings, struct reader *reader, const struct strings *layers);
void settings_list_layers(const struct settings_files *settings, struct strings *layers);
void settings_files_clear(struct settings_files *settings);

/* document_parse() for a layer. */
int settings_parse(struct document *document, const char *name, const struct buffer *text,
                   struct diagnostics *list);

const char *auth_setting_name(enum auth auth);
