/* Each rank runs "hold before.RANK" before MPI_Init and "hold after.RANK" after it. Then rank 0 prints the
 * world's size and the sum of its ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void run(const char *script)
{
    if (system(script) != 0) /* NOLINT(cert-env33-c) */
        exit(1);
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    int sum;
    run("hold before.$MUSTER_RANK");
    MPI_Init(&argc, &argv);
    run("hold after.$MUSTER_RANK");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d %d\n", size, sum);
    MPI_Finalize();
    return 0;
}
