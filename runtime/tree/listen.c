#include "runtime/tree/listen.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/tree/address.h"

/* The kernel lowers this to its own limit. */
#define BACKLOG 65535

static int listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int listen_on_host(const char *where, struct error *error)
{
    struct addrinfo *found = address_resolve(where, 0, error);
    if (!found)
        return -1;
    int fd = -1;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = listen_at(each);
    if (fd < 0)
        error_format(error, "%s", strerror(errno));
    freeaddrinfo(found);
    return fd;
}

/* One IPv6 socket serves both families, on a machine that has IPv6. */
static int listen_everywhere(const char *port, struct error *error)
{
    static const char *const wildcards[] = {"[::]", "0.0.0.0"};
    int fd = -1;
    for (size_t i = 0; i < COUNT_OF(wildcards) && fd < 0; i++) {
        char *where = xasprintf("%s:%s", wildcards[i], port);
        fd = listen_on_host(where, error);
        free(where);
    }
    return fd;
}

int tcp_listen(const char *where, struct error *error)
{
    const char *port;
    char *host = address_split(where, &port);
    bool is_everywhere = !*host || strcmp(host, LISTEN_EVERYWHERE) == 0;
    free(host);
    int fd = is_everywhere ? listen_everywhere(port, error) : listen_on_host(where, error);
    if (fd < 0)
        error_format(error, "cannot listen on %s: %s; choose another address or port", where, error->text);
    return fd;
}

static struct sockaddr_storage bound_address(int listener)
{
    struct sockaddr_storage address = {0};
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    return address;
}

int tcp_port(int listener)
{
    struct sockaddr_storage address = bound_address(listener);
    return address_port((struct sockaddr *)&address);
}

static void add_interfaces(const struct ifaddrs *all, int family, int port, struct strings *addresses)
{
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        if (!each->ifa_addr || each->ifa_addr->sa_family != family || !(each->ifa_flags & IFF_UP))
            continue;
        if (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&((struct sockaddr_in6 *)each->ifa_addr)->sin6_addr))
            continue;
        char *ip = address_ip(each->ifa_addr);
        if (!address_is_loopback(ip))
            strings_adopt(addresses, address_join(ip, port));
        free(ip);
    }
}

void tcp_addresses(int listener, struct strings *addresses)
{
    struct sockaddr_storage bound = bound_address(listener);
    int port = address_port((struct sockaddr *)&bound);
    char *ip = address_ip((struct sockaddr *)&bound);
    bool is_everywhere = strcmp(ip, "::") == 0 || strcmp(ip, "0.0.0.0") == 0;
    struct ifaddrs *all;
    if (is_everywhere && getifaddrs(&all) == 0) {
        add_interfaces(all, AF_INET, port, addresses);
        if (bound.ss_family == AF_INET6)
            add_interfaces(all, AF_INET6, port, addresses);
        freeifaddrs(all);
    }
    strings_adopt(addresses, address_join(is_everywhere ? LISTEN_LOOPBACK : ip, port));
    free(ip);
}
