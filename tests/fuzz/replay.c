/* Runs every target over its seeds. Given a folder, it also writes them there. */
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    return !seeds_replay(argc > 1 ? argv[1] : NULL);
}
