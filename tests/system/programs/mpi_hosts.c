/* Each rank prints: its rank, the world's size, the sum of all ranks, the ranks on its node, and its host. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    int size;
    int sum;
    int neighbours;
    MPI_Comm node;
    char host[256] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    gethostname(host, sizeof host - 1);
    printf("%d %d %d %d %s\n", rank, size, sum, neighbours, host);
    MPI_Finalize();
    return 0;
}
