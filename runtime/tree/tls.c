#include "runtime/tree/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define SUITE "TLS_AES_128_GCM_SHA256"
#define SUITE_CODE ((const unsigned char[]){0x13, 0x01})
/* Above this security level, OpenSSL accepts the suite as a setting and then will not use it. */
#define SUITE_LEVEL 3
#define MOST_HANDSHAKE_BYTES 16384

struct tls {
    SSL *ssl;
    int fd;
    bool is_ready;
    size_t handshake_bytes;

    char *identity; /* a connector's */
    struct psk psk;
    psk_finder *find; /* a listener's */
    void *context;
};

static SSL_CTX *shared_context;
static BIO_METHOD *socket_method;

struct psk psk_from_text(const char *key)
{
    struct psk psk;
    must(SHA256((const unsigned char *)key, strlen(key), psk.bytes));
    return psk;
}

static int read_socket(BIO *bio, char *data, int length)
{
    struct tls *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    if (tls->handshake_bytes > MOST_HANDSHAKE_BYTES && !tls->is_ready)
        return -1;
    ssize_t count = recv(tls->fd, data, (size_t)length, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        BIO_set_retry_read(bio);
    if (count > 0 && !tls->is_ready)
        tls->handshake_bytes += (size_t)count;
    return (int)count;
}

/* OpenSSL's own would raise SIGPIPE. A lost connection is left for reading to report, so that what the peer
 * sent last is still read. */
static int write_socket(BIO *bio, const char *data, int length)
{
    struct tls *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t count = send(tls->fd, data, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0)
        return (int)count;
    if (errno != EAGAIN && errno != EINTR) {
        shutdown(tls->fd, SHUT_RDWR);
        return length;
    }
    BIO_set_retry_write(bio);
    return -1;
}

static long control_socket(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static SSL_SESSION *session_with(SSL *ssl, const struct psk *psk)
{
    SSL_SESSION *session = must(SSL_SESSION_new());
    const SSL_CIPHER *cipher = SSL_CIPHER_find(ssl, SUITE_CODE);
    if (cipher && SSL_SESSION_set1_master_key(session, psk->bytes, sizeof psk->bytes) &&
        SSL_SESSION_set_cipher(session, cipher) && SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
        return session;
    SSL_SESSION_free(session);
    return NULL;
}

static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **identity, size_t *length,
                     SSL_SESSION **session)
{
    (void)digest;
    struct tls *tls = SSL_get_app_data(ssl);
    *identity = (const unsigned char *)tls->identity;
    *length = strlen(tls->identity);
    *session = session_with(ssl, &tls->psk);
    return *session != NULL;
}

/* Failing ends the handshake, so only the first identity of a hello is ever considered. */
static int find_key(SSL *ssl, const unsigned char *identity, size_t length, SSL_SESSION **session)
{
    struct tls *tls = SSL_get_app_data(ssl);
    char *name = xstrndup((const char *)identity, length);
    *session = tls->find(tls->context, name, &tls->psk) ? session_with(ssl, &tls->psk) : NULL;
    free(name);
    return *session != NULL;
}

int tls_set_up(struct error *error)
{
    if (shared_context)
        return 0;
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_SSL_STRINGS |
                         OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS,
                     NULL);
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, SUITE) || SSL_CTX_get_security_level(context) > SUITE_LEVEL) {
        SSL_CTX_free(context);
        return error_set(error,
                         "OpenSSL offers no TLS 1.3 with " SUITE
                         "; check its configuration (OPENSSL_CONF) for a security level above %d, or FIPS "
                         "mode with no FIPS provider",
                         SUITE_LEVEL);
    }
    SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_max_early_data(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    socket_method = must(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "muster"));
    BIO_meth_set_read(socket_method, read_socket);
    BIO_meth_set_write(socket_method, write_socket);
    BIO_meth_set_ctrl(socket_method, control_socket);
    shared_context = context;
    return 0;
}

static struct tls *create(int fd)
{
    struct tls *tls = xcalloc(1, sizeof *tls);
    tls->fd = fd;
    tls->ssl = must(SSL_new(shared_context));
    SSL_set_app_data(tls->ssl, tls);
    BIO *bio = must(BIO_new(socket_method));
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    return tls;
}

struct tls *tls_connect(int fd, const char *identity, const struct psk *psk)
{
    struct tls *tls = create(fd);
    tls->identity = xstrdup(identity);
    tls->psk = *psk;
    SSL_set_psk_use_session_callback(tls->ssl, offer_key);
    /* No authority is trusted, so a listener that shows a certificate in place of the key fails. */
    SSL_set_verify(tls->ssl, SSL_VERIFY_PEER, NULL);
    SSL_set_connect_state(tls->ssl);
    return tls;
}

struct tls *tls_accept(int fd, psk_finder *find, void *context)
{
    struct tls *tls = create(fd);
    tls->find = find;
    tls->context = context;
    SSL_set_psk_find_session_callback(tls->ssl, find_key);
    SSL_set_accept_state(tls->ssl);
    return tls;
}

void tls_destroy(struct tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    free(tls->identity);
    explicit_bzero(&tls->psk, sizeof tls->psk);
    free(tls);
}

enum tls_progress tls_shake(struct tls *tls)
{
    ERR_clear_error();
    int result = SSL_do_handshake(tls->ssl);
    if (result == 1) {
        /* This is how OpenSSL says that the pre-shared key was used. */
        tls->is_ready = SSL_session_reused(tls->ssl);
        return tls->is_ready ? TLS_READY : TLS_REFUSED;
    }
    int cause = SSL_get_error(tls->ssl, result);
    return cause == SSL_ERROR_WANT_READ ? TLS_WAITING : cause == SSL_ERROR_SSL ? TLS_REFUSED : TLS_CUT_OFF;
}

static ssize_t as_system_call(struct tls *tls, int result)
{
    if (result > 0)
        return result;
    int cause = SSL_get_error(tls->ssl, result);
    errno = cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return -1;
}

ssize_t tls_read(struct tls *tls, void *data, size_t length)
{
    ERR_clear_error();
    return as_system_call(tls, SSL_read(tls->ssl, data, (int)MIN(length, TLS_RECORD_SIZE)));
}

ssize_t tls_write(struct tls *tls, const void *data, size_t length)
{
    ERR_clear_error();
    return as_system_call(tls, SSL_write(tls->ssl, data, (int)MIN(length, TLS_RECORD_SIZE)));
}

static bool find_rehearsal_key(void *context, const char *identity, struct psk *psk)
{
    (void)context;
    *psk = psk_from_text(identity);
    return true;
}

void tls_prepare(void)
{
    struct error ignored;
    int ends[2];
    if (tls_set_up(&ignored) < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    struct psk psk = psk_from_text("rehearsal");
    struct tls *sides[] = {tls_connect(ends[0], "rehearsal", &psk),
                           tls_accept(ends[1], find_rehearsal_key, NULL)};
    for (int flight = 0; flight < 4; flight++)
        tls_shake(sides[flight % 2]);
    for (int i = 0; i < 2; i++) {
        tls_destroy(sides[i]);
        close(ends[i]);
    }
}
