/* TLS 1.3 with a pre-shared key and (EC)DHE, and nothing else. */
#pragma once

#include <sys/types.h>

#include "runtime/base/error.h"

#define TLS_RECORD_SIZE 16384

struct tls;

struct psk {
    unsigned char bytes[32];
};

/* Must succeed before a key or a connection is made, and may be repeated. Fails if the site's configuration
 * of OpenSSL rules out what is needed. */
int tls_set_up(struct error *error);

struct psk psk_from_text(const char *key);

/* Does the set-up, and one handshake, so that forked processes share what those load. */
void tls_prepare(void);

/* Gives the key that a connector names, if there is one. Used only by tls_shake(). */
typedef bool psk_finder(void *context, const char *identity, struct psk *psk);

/* Both borrow `fd`. */
struct tls *tls_connect(int fd, const char *identity, const struct psk *psk);
struct tls *tls_accept(int fd, psk_finder *find, void *context);
/* Takes NULL. */
void tls_destroy(struct tls *tls);

enum tls_progress {
    TLS_READY,
    TLS_WAITING, /* for more to read */
    TLS_REFUSED,
    TLS_CUT_OFF,
};

enum tls_progress tls_shake(struct tls *tls);

/* As recv() and send() without waiting. A read with room for a record leaves nothing buffered.
 * After EAGAIN, a write must be repeated with at least the same bytes. */
ssize_t tls_read(struct tls *tls, void *data, size_t length);
ssize_t tls_write(struct tls *tls, const void *data, size_t length);
