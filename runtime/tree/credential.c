#include "runtime/tree/credential.h"

#include <munge.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct payload {
    struct token nonce;
    struct psk psk;
};

struct credential *credential_create(const char *munge_socket, const struct token *nonce)
{
    struct credential *credential = xcalloc(1, sizeof *credential);
    credential->munge_socket = munge_socket ? xstrdup(munge_socket) : NULL;
    credential->nonce = *nonce;
    return credential;
}

void credential_destroy(void *data)
{
    struct credential *credential = data;
    free(credential->munge_socket);
    free(credential->text);
    explicit_bzero(&credential->psk, sizeof credential->psk);
    free(credential);
}

static munge_ctx_t context_for(const struct credential *credential)
{
    munge_ctx_t context = must(munge_ctx_create());
    if (credential->munge_socket && munge_ctx_set(context, MUNGE_OPT_SOCKET, credential->munge_socket))
        must(NULL);
    return context;
}

/* The lifetime is left to munged, because it is also how far clocks may differ: what is good enough for the
 * site's Slurm must be here. The nonce is what limits a credential's use. */
void credential_seal(void *data)
{
    struct credential *credential = data;
    munge_ctx_t context = context_for(credential);
    struct payload payload = {credential->nonce};
    if (getentropy(payload.psk.bytes, sizeof payload.psk.bytes) < 0 ||
        munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, geteuid()) ||
        munge_ctx_set(context, MUNGE_OPT_CIPHER_TYPE, MUNGE_CIPHER_AES128) ||
        munge_encode(&credential->text, context, &payload, sizeof payload)) {
        const char *cause = munge_ctx_strerror(context);
        error_format(&credential->error,
                     "there is no key, and MUNGE gives no credential (%s); start munged, or use a ticket",
                     cause ? cause : "no random numbers");
    }
    credential->psk = payload.psk;
    explicit_bzero(&payload, sizeof payload);
    munge_ctx_destroy(context);
}

/* The restriction on who may decode keeps the key from others; only the encoder's uid says who sent it.
 * The nonce stops a replay at another machine, whose munged has not seen the credential. */
static int judge(const struct credential *credential, uid_t uid, const struct payload *payload, int length)
{
    if (uid != geteuid())
        return CREDENTIAL_OTHER_USER;
    if (length != sizeof *payload || memcmp(&payload->nonce, &credential->nonce, sizeof payload->nonce) != 0)
        return CREDENTIAL_OTHER_CONNECTION;
    return CREDENTIAL_GOOD;
}

void credential_open(void *data)
{
    struct credential *credential = data;
    munge_ctx_t context = context_for(credential);
    void *payload = NULL;
    int length = 0;
    uid_t uid;
    munge_err_t failure = munge_decode(credential->text, context, &payload, &length, &uid, NULL);
    credential->verdict = failure ? (int)failure : judge(credential, uid, payload, length);
    if (credential->verdict == CREDENTIAL_GOOD)
        credential->psk = ((struct payload *)payload)->psk;
    if (payload)
        explicit_bzero(payload, (size_t)length);
    free(payload);
    munge_ctx_destroy(context);
}

const char *credential_explain(int verdict)
{
    switch (verdict) {
    case CREDENTIAL_OTHER_USER:
    case EMUNGE_CRED_UNAUTHORIZED:
        return "the instance belongs to another user; run as that user, with the same uid";
    case CREDENTIAL_OTHER_CONNECTION:
    case EMUNGE_CRED_REPLAYED:
        return "the MUNGE credential was replayed; check what lies between the two machines";
    case EMUNGE_CRED_EXPIRED:
        return "the MUNGE credential had expired; check that the machines' clocks agree";
    case EMUNGE_CRED_REWOUND:
        return "the MUNGE credential is dated in the future; check that the machines' clocks agree";
    case EMUNGE_CRED_INVALID:
    case EMUNGE_BAD_REALM:
        return "it is in another MUNGE realm (the two munged have different keys); use a ticket";
    case EMUNGE_SOCKET:
        return "it cannot reach its munged; start munged there, or use a ticket";
    default:
        return "its munged could not read the credential; see munged's log there, or use a ticket";
    }
}
