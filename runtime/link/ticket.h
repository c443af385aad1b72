/* A secret that lets machines join as one group, and do nothing else. */
#pragma once

#include "runtime/link/contact.h"

/* Of nodes that join later, unless it is named. */
#define DEFAULT_GROUP "burst"

struct ticket {
    char *name;
    char *group;
    char *key;
    int64_t expires; /* in seconds since 1970, since it outlasts reboots; 0 for never */
    bool is_revoked;
};

/* A ticket file's text, to free. */
char *ticket_format(const struct ticket *ticket, const struct strings *addresses);
/* Fills a zeroed contact, and sets `*group` to a text to free. */
int ticket_parse(const struct buffer *text, struct contact *contact, char **group, struct error *error);
/* The same from a file, or from stdin for "-". */
int ticket_read(const char *path, struct contact *contact, char **group, struct error *error);

/* Overwrites the key of each ticket that the text has. */
void ticket_hide_keys(char *text);

int group_check(const char *name, struct error *error);

void ticket_transfer(struct wire *wire, struct ticket *ticket);
void ticket_clear(struct ticket *ticket);
