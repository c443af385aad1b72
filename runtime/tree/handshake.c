#include "runtime/tree/handshake.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/link/protocol.h"
#include "runtime/tree/chore.h"
#include "runtime/tree/credential.h"
#include "runtime/tree/note.h"

/* The names of pre-shared keys. */
#define INSTANCE_IDENTITY "instance"
#define MUNGE_IDENTITY "munge"
#define TICKET_PREFIX "ticket:"

struct handshake {
    struct event_base *base;
    int fd;
    bool is_local;
    enum handshake_role role;
    const struct terms *terms;
    handshake_done *done;
    void *context;

    struct event *readable;
    struct note note;
    void (*on_note)(struct handshake *handshake); /* NULL while none is due */
    struct chore *chore;
    struct tls *tls;

    bool uses_munge;
    struct token nonce;
    struct psk munge_psk;
    char *ticket;
};

/* Nothing may touch the handshake after any of these four. */
static void fail(struct handshake *handshake, const char *why)
{
    handshake->done(handshake->context, &(struct handshake_result){.why = why});
}

static void refuse(struct handshake *handshake, const char *why)
{
    handshake->done(handshake->context, &(struct handshake_result){.is_refusal = true, .why = why});
}

static void fail_as_garbage(struct handshake *handshake)
{
    fail(handshake, "what answers there is not Muster");
}

static void succeed(struct handshake *handshake)
{
    struct channel *channel = channel_create(handshake->base, handshake->fd, handshake->tls);
    event_del(handshake->readable);
    handshake->fd = -1;
    handshake->tls = NULL;
    handshake->done(handshake->context, &(struct handshake_result){channel, handshake->ticket});
}

static void shake(struct handshake *handshake)
{
    const struct contact *own = handshake->terms->own;
    switch (tls_shake(handshake->tls)) {
    case TLS_READY:
        succeed(handshake);
        break;
    case TLS_WAITING:
        break;
    case TLS_CUT_OFF:
        fail(handshake, "it hung up");
        break;
    case TLS_REFUSED:
        refuse(handshake, !own->key     ? "TLS failed after MUNGE; check what lies between the two machines"
                          : own->ticket ? "the ticket is wrong, has expired or was revoked; get a new one"
                                        : "the key is wrong: it is another instance's; check the address");
    }
}

static void start_chore(struct handshake *handshake, const struct chore_kind *kind, struct credential *data)
{
    struct error error;
    handshake->chore = chore_start(handshake->base, kind, data, handshake, &error);
    if (!handshake->chore)
        fail(handshake, error.text);
}

/* The connector's side. */

static void connect_tls(struct handshake *handshake)
{
    struct error error;
    if (tls_set_up(&error) < 0) {
        refuse(handshake, error.text);
        return;
    }
    const struct contact *own = handshake->terms->own;
    char *identity = own->key && own->ticket ? xasprintf(TICKET_PREFIX "%s", own->ticket)
                                             : xstrdup(own->key ? INSTANCE_IDENTITY : MUNGE_IDENTITY);
    struct psk psk = own->key ? psk_from_text(own->key) : handshake->munge_psk;
    handshake->tls = tls_connect(handshake->fd, identity, &psk);
    free(identity);
    shake(handshake);
}

static void on_verdict(struct handshake *handshake)
{
    const struct note *note = &handshake->note;
    if (note->kind == NOTE_PROCEED)
        connect_tls(handshake);
    else if (note->kind == NOTE_BAD_CREDENTIAL)
        refuse(handshake, credential_explain((unsigned char)note->body[0]));
    else
        fail_as_garbage(handshake);
}

static void on_sealed(void *context, void *data)
{
    struct handshake *handshake = context;
    struct credential *credential = data;
    handshake->chore = NULL;
    if (!credential->text) {
        refuse(handshake, credential->error.text);
        return;
    }
    handshake->munge_psk = credential->psk;
    handshake->on_note = on_verdict;
    note_send(handshake->fd, NOTE_CREDENTIAL, credential->text, strlen(credential->text));
}

static void on_answer(struct handshake *handshake)
{
    static const struct chore_kind sealing = {credential_seal, on_sealed, credential_destroy};
    const struct contact *own = handshake->terms->own;
    const struct note *note = &handshake->note;
    if (note->kind == NOTE_UNACCEPTED) {
        refuse(handshake, own->key ? "it accepts MUNGE and no key; join without one, or set \"auth: any\""
                                   : "it accepts a key and not MUNGE; use a ticket, or set \"auth: any\"");
    } else if (note->kind != NOTE_PROCEED ||
               note->length != (handshake->uses_munge ? sizeof(struct token) : 0)) {
        fail_as_garbage(handshake);
    } else if (handshake->is_local) {
        succeed(handshake);
    } else if (handshake->uses_munge) {
        memcpy(&handshake->nonce, note->body, note->length);
        start_chore(handshake, &sealing, credential_create(own->munge_socket, &handshake->nonce));
    } else {
        connect_tls(handshake);
    }
}

/* The listener's side. Its reasons are for nobody: the connector words its own. */

static bool find_psk(void *context, const char *identity, struct psk *psk)
{
    struct handshake *handshake = context;
    const struct terms *terms = handshake->terms;
    if (handshake->uses_munge) {
        *psk = handshake->munge_psk;
        return true;
    }
    const char *ticket = starts_with(identity, TICKET_PREFIX) ? identity + strlen(TICKET_PREFIX) : NULL;
    const char *key = NULL;
    if (terms->own->ticket ? ticket && strcmp(ticket, terms->own->ticket) == 0 : !ticket)
        key = terms->own->key;
    else if (ticket && terms->ticket_key)
        key = terms->ticket_key(terms->context, ticket);
    if (!key)
        return false;
    free(handshake->ticket);
    handshake->ticket = ticket ? xstrdup(ticket) : NULL;
    *psk = psk_from_text(key);
    return true;
}

static void accept_tls(struct handshake *handshake)
{
    struct error error;
    note_send(handshake->fd, NOTE_PROCEED, NULL, 0);
    if (tls_set_up(&error) == 0)
        handshake->tls = tls_accept(handshake->fd, find_psk, handshake);
    else
        fail(handshake, error.text);
}

static void on_opened(void *context, void *data)
{
    struct handshake *handshake = context;
    struct credential *credential = data;
    handshake->chore = NULL;
    if (credential->verdict == CREDENTIAL_GOOD) {
        handshake->munge_psk = credential->psk;
        accept_tls(handshake);
    } else {
        note_send(handshake->fd, NOTE_BAD_CREDENTIAL, &(unsigned char){credential->verdict}, 1);
        refuse(handshake, credential_explain(credential->verdict));
    }
}

static void on_credential(struct handshake *handshake)
{
    static const struct chore_kind opening = {credential_open, on_opened, credential_destroy};
    if (handshake->note.kind != NOTE_CREDENTIAL) {
        fail_as_garbage(handshake);
        return;
    }
    struct credential *credential = credential_create(handshake->terms->own->munge_socket, &handshake->nonce);
    credential->text = xstrdup(handshake->note.body);
    start_chore(handshake, &opening, credential);
}

static void on_request(struct handshake *handshake)
{
    const struct contact *own = handshake->terms->own;
    int kind = handshake->note.kind;
    if (handshake->is_local && kind == NOTE_LOCAL) {
        note_send(handshake->fd, NOTE_PROCEED, NULL, 0);
        succeed(handshake);
    } else if (!handshake->is_local && kind == NOTE_KEY && own->auth != AUTH_MUNGE) {
        accept_tls(handshake);
    } else if (!handshake->is_local && kind == NOTE_MUNGE && own->auth != AUTH_KEY && !own->ticket) {
        handshake->uses_munge = true;
        handshake->nonce = token_create();
        handshake->on_note = on_credential;
        note_send(handshake->fd, NOTE_PROCEED, &handshake->nonce, sizeof handshake->nonce);
    } else {
        note_send(handshake->fd, NOTE_UNACCEPTED, NULL, 0);
        refuse(handshake, "that proof is not accepted");
    }
}

/* Both sides. */

static void refuse_version(struct handshake *handshake)
{
    if (handshake->role == AS_LISTENER)
        note_send(handshake->fd, NOTE_UNACCEPTED, NULL, 0);
    struct error error;
    error_format(&error,
                 "it speaks protocol version %u and this Muster version %d; use one release everywhere",
                 handshake->note.version, PROTOCOL_VERSION);
    refuse(handshake, error.text);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct handshake *handshake = context;
    if (handshake->tls) {
        shake(handshake);
        return;
    }
    void (*on_note)(struct handshake *) = handshake->on_note;
    /* While munged is being asked, the peer has nothing to say but goodbye. */
    switch (on_note ? note_read(fd, &handshake->note) : NOTE_IS_CUT_OFF) {
    case NOTE_IS_WHOLE:
        handshake->on_note = NULL;
        handshake->note.bytes.length = 0; /* the body stays readable until the next note */
        on_note(handshake);
        break;
    case NOTE_IS_PARTIAL:
        break;
    case NOTE_IS_CUT_OFF:
        fail(handshake, "it hung up");
        break;
    case NOTE_IS_GARBAGE:
        fail_as_garbage(handshake);
        break;
    case NOTE_IS_OF_OTHER_VERSION:
        refuse_version(handshake);
    }
}

struct handshake *handshake_start(struct event_base *base, int fd, bool is_local, enum handshake_role role,
                                  const struct terms *terms, handshake_done *done, void *context)
{
    struct handshake *handshake = xcalloc(1, sizeof *handshake);
    *handshake = (struct handshake){base, fd, is_local, role, terms, done, context};
    handshake->readable = must(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, handshake));
    event_add(handshake->readable, NULL);
    if (!is_local)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    handshake->on_note = role == AS_LISTENER ? on_request : on_answer;
    if (role == AS_CONNECTOR) {
        handshake->uses_munge = !is_local && !terms->own->key;
        note_send(fd, is_local ? NOTE_LOCAL : handshake->uses_munge ? NOTE_MUNGE : NOTE_KEY, NULL, 0);
    }
    return handshake;
}

void handshake_destroy(struct handshake *handshake)
{
    if (!handshake)
        return;
    chore_cancel(handshake->chore);
    tls_destroy(handshake->tls);
    event_free(handshake->readable);
    if (handshake->fd >= 0)
        close(handshake->fd);
    buffer_clear(&handshake->note.bytes);
    free(handshake->ticket);
    explicit_bzero(&handshake->munge_psk, sizeof handshake->munge_psk);
    free(handshake);
}
