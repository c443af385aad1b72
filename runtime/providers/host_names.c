#include "runtime/providers/host_names.h"

#include <ctype.h>
#include <netdb.h>
#include <string.h>

#include "runtime/base/system.h"

int host_name_check(const char *name, struct error *error)
{
    const char *next = name;
    while (isalnum((unsigned char)*next) || (*next && next != name && strchr("-._", *next)))
        next++;
    return *name && !*next ? 0 : error_set(error, "\"%.200s\" is not a host's name", name);
}

int host_login_check(const char *login, struct error *error)
{
    const char *at = strrchr(login, '@');
    if (at && (at == login || *login == '-'))
        return error_set(error, "\"%.200s\" is not like USER@HOST", login);
    return host_name_check(at ? at + 1 : login, error);
}

static bool is_full_name(const char *own, const char *name)
{
    struct addrinfo *found;
    if (getaddrinfo(own, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return false;
    bool same = found->ai_canonname && strcasecmp(found->ai_canonname, name) == 0;
    freeaddrinfo(found);
    return same;
}

bool host_is_this_machine(const char *name, bool offline)
{
    const char *own = host_name();
    if (strcasecmp(name, own) == 0 || strcasecmp(name, "localhost") == 0 || strcmp(name, "127.0.0.1") == 0)
        return true;
    size_t length = strcspn(own, ".");
    if (strncasecmp(name, own, length) != 0)
        return false;
    return !name[length] || (name[length] == '.' && !own[length] && !offline && is_full_name(own, name));
}
