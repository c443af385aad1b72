/* Usage: mpi_fault abort CODE | leave | segfault
 * Rank 1 does that, while the other ranks wait for it in a barrier. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        if (strcmp(argv[1], "abort") == 0) {
            fputs("last words\n", stderr);
            MPI_Abort(MPI_COMM_WORLD, (int)strtol(argv[2], NULL, 10));
        }
        if (strcmp(argv[1], "segfault") == 0) {
            signal(SIGSEGV, SIG_DFL);
            raise(SIGSEGV);
        }
        _Exit(0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
