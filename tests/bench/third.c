/* Usage: third [LINE]
 * A task that fails for every third index, and costs no more than /bin/true. It prints LINE, if given. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const char *index = getenv("MUSTER_INDEX");
    if (argc > 1)
        puts(argv[1]);
    return index && strtoll(index, NULL, 10) % 3 == 2;
}
