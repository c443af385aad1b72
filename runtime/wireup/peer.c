/* TCP has no SO_PEERCRED, so this looks the peer's own socket up in the kernel's table.
 * Only an established socket counts: a closed one is listed as root's. */
#include "runtime/wireup/peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include "runtime/base/strlist.h"

#define TABLE_UID_COLUMN 7

struct ends {
    struct sockaddr_in ours;
    struct sockaddr_in theirs;
};

static bool ask_sock_diag(const struct ends *ends, uid_t *uid)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        .header = {.nlmsg_len = sizeof request,
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = AF_INET,
                 .sdiag_protocol = IPPROTO_TCP,
                 .idiag_states = 1U << TCP_ESTABLISHED,
                 .id = {.idiag_sport = ends->theirs.sin_port,
                        .idiag_dport = ends->ours.sin_port,
                        .idiag_src = {ends->theirs.sin_addr.s_addr},
                        .idiag_dst = {ends->ours.sin_addr.s_addr},
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    /* The kernel has answered by the time that send() returns. */
    bool found = send(fd, &request, sizeof request, 0) == sizeof request &&
                 recv(fd, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply &&
                 reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && reply.body.idiag_state == TCP_ESTABLISHED;
    close(fd);
    *uid = reply.body.idiag_uid;
    return found;
}

static bool read_row(const char *row, uid_t *uid)
{
    struct strings columns = {0};
    strings_split(&columns, row, " ");
    bool complete = columns.count > TABLE_UID_COLUMN;
    if (complete)
        *uid = (uid_t)strtoul(columns.items[TABLE_UID_COLUMN], NULL, 10);
    strings_clear(&columns);
    return complete;
}

/* Slower, but there when the kernel or a container's filter leaves sock_diag out. */
static int search_table(const struct ends *ends, uid_t *uid)
{
    FILE *table = fopen("/proc/net/tcp", "re");
    if (!table)
        return -1;
    char wanted[64], row[512];
    snprintf(wanted, sizeof wanted, ": %08X:%04X %08X:%04X %02X ", ends->theirs.sin_addr.s_addr,
             ntohs(ends->theirs.sin_port), ends->ours.sin_addr.s_addr, ntohs(ends->ours.sin_port),
             TCP_ESTABLISHED);
    bool found = false;
    while (!found && fgets(row, sizeof row, table))
        found = strstr(row, wanted) && read_row(row, uid);
    fclose(table);
    errno = ENOTCONN;
    return found ? 0 : -1;
}

int peer_uid(int fd, uid_t *uid)
{
    struct ends ends = {0};
    if (getsockname(fd, (struct sockaddr *)&ends.ours, &(socklen_t){sizeof ends.ours}) < 0 ||
        getpeername(fd, (struct sockaddr *)&ends.theirs, &(socklen_t){sizeof ends.theirs}) < 0)
        return -1;
    return ask_sock_diag(&ends, uid) ? 0 : search_table(&ends, uid);
}
