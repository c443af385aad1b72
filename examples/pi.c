/* Usage: pi left|middle SLICES
 * Integrates 4 / (1 + x^2) from 0 to 1 over all ranks, and prints the result and its error. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc != 3)
        MPI_Abort(MPI_COMM_WORLD, 2);
    double offset = strcmp(argv[1], "middle") == 0 ? 0.5 : 0;
    long slices = strtol(argv[2], NULL, 10);
    double part = 0;
    for (long i = rank; i < slices; i += size) {
        double x = ((double)i + offset) / (double)slices;
        part += 4 / (1 + x * x) / (double)slices;
    }
    double pi;
    MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    double error = pi - 3.14159265358979324;
    if (rank == 0)
        printf("%.8f %g\n", pi, error < 0 ? -error : error);
    MPI_Finalize();
    return 0;
}
