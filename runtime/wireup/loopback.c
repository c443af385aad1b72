#include "runtime/wireup/loopback.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "runtime/wireup/peer.h"

static struct sockaddr_in address_of(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int give_up(int fd, int reason)
{
    close(fd);
    errno = reason;
    return -1;
}

/* Accepted sockets inherit TCP_NODELAY from their listener. */
static int open_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int loopback_listen(int *port)
{
    struct sockaddr_in address = address_of(0);
    socklen_t length = sizeof address;
    int fd = open_socket();
    if (fd < 0)
        return -1;
    if (bind(fd, (struct sockaddr *)&address, length) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &length) < 0)
        return give_up(fd, errno);
    *port = ntohs(address.sin_port);
    return fd;
}

int loopback_accept(int listening)
{
    int fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return -1;
    uid_t uid;
    if (peer_uid(fd, &uid) < 0)
        return give_up(fd, errno == ENOTCONN ? ECONNABORTED : errno);
    return uid == geteuid() ? fd : give_up(fd, ECONNABORTED);
}

int loopback_connect(int port)
{
    struct sockaddr_in address = address_of(port);
    int fd = open_socket();
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0 && errno != EINPROGRESS)
        return give_up(fd, errno);
    return fd;
}

bool loopback_would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}
