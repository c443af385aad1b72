/* Checks that it was launched as one MPI world of the expected size, and with so many ranks on each node.
 * An exit status alone proves little: badly wired ranks can each run happily as a world of one.
 *
 *     mpicc -o mpi_check mpi_check.c
 *     muster exec -n 4 ./mpi_check 4
 *     muster exec --local-nodes 3 --node-cores 2 -n 6 ./mpi_check 6 2
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void expect(const char *what, long found, long expected)
{
    if (found != expected) {
        fprintf(stderr, "mpi_check: %s is %ld, not %ld\n", what, found, expected);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static int ranks_sharing_memory(void)
{
    MPI_Comm node;
    int size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    return size;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fputs("usage: mpi_check RANKS [RANKS_PER_NODE]\n", stderr);
        return 2;
    }
    long ranks = strtol(argv[1], NULL, 10);
    long ranks_per_node = argc == 3 ? strtol(argv[2], NULL, 10) : ranks;

    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect("the world's size", size, ranks);

    long term = rank + 1;
    long sum;
    MPI_Allreduce(&term, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    expect("the allreduce's sum", sum, ranks * (ranks + 1) / 2);
    expect("the number of ranks that share memory", ranks_sharing_memory(), ranks_per_node);

    if (rank == 0)
        printf("a world of %d is right\n", size);
    MPI_Finalize();
    return 0;
}
