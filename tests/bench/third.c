/* A task that fails for every third index, and costs no more than /bin/true. */
#include <stdlib.h>

int main(void)
{
    const char *index = getenv("MUSTER_INDEX");
    return index && strtoll(index, NULL, 10) % 3 == 2;
}
