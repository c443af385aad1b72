/* A fresh key in a MUNGE credential that only this user can open, good for one connection. */
#pragma once

#include "runtime/base/system.h"
#include "runtime/tree/tls.h"

/* Verdicts are MUNGE's error numbers, or these. They travel between machines. */
enum {
    CREDENTIAL_GOOD = 0,
    CREDENTIAL_OTHER_USER = 254,
    CREDENTIAL_OTHER_CONNECTION = 255,
};

struct credential {
    char *munge_socket; /* NULL for the system's */
    struct token nonce; /* the listener's */
    struct psk psk;
    char *text;
    int verdict;
    struct error error; /* why it could not be sealed */
};

NEVER_NULL struct credential *credential_create(const char *munge_socket, const struct token *nonce);

/* These take a credential, in the form that a chore wants. The first two wait for munged. */
void credential_seal(void *data); /* sets `psk` and `text`, or `error` */
void credential_open(void *data); /* from `text`, sets `verdict` and `psk` */
void credential_destroy(void *data);

/* What a listener's verdict means to the connector. */
const char *credential_explain(int verdict);
