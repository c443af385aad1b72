#include "runtime/tree/address.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/strlist.h"
#include "runtime/base/units.h"

char *address_split(const char *text, const char **port)
{
    const char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;
    const char *colon = strchr(text, ':');
    *port = "0";
    if (bracket && (bracket[1] == ':' || !bracket[1])) {
        *port = bracket[1] ? bracket + 2 : *port;
        return xstrndup(text + 1, (size_t)(bracket - text - 1));
    }
    if (!colon || strchr(colon + 1, ':'))
        return xstrdup(text);
    *port = colon + 1;
    return xstrndup(text, (size_t)(colon - text));
}

struct addrinfo *address_resolve(const char *text, int flags, struct error *error)
{
    const char *port;
    char *host = address_split(text, &port);
    struct addrinfo wanted = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int64_t number;
    if (number_parse(port, 0, UINT16_MAX, &number, error) < 0) {
        error_format(error, "the port must be a number up to %d", UINT16_MAX);
    } else {
        int failure = getaddrinfo(host, port, &wanted, &found);
        if (failure)
            error_format(error, "%s", failure == EAI_SYSTEM ? strerror(errno) : gai_strerror(failure));
    }
    free(host);
    return found;
}

char *address_ip(const struct sockaddr *address)
{
    char ip[NI_MAXHOST] = "";
    socklen_t size = address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    getnameinfo(address, size, ip, sizeof ip, NULL, 0, NI_NUMERICHOST);
    return xstrdup(ip);
}

char *address_join(const char *ip, int port)
{
    return strchr(ip, ':') ? xasprintf("[%s]:%d", ip, port) : xasprintf("%s:%d", ip, port);
}

int address_port(const struct sockaddr *address)
{
    return ntohs(address->sa_family == AF_INET ? ((const struct sockaddr_in *)address)->sin_port
                                               : ((const struct sockaddr_in6 *)address)->sin6_port);
}

bool address_is_loopback(const char *text)
{
    return starts_with(text, "127.") || starts_with(text, "[::1]") || strcmp(text, "::1") == 0;
}
