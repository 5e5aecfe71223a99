// A program that ends MPI itself while its World lives. It includes only what the manual shows.

#include <afx/mpi.hpp>

int main(int argc, char** argv) try {
  using namespace afx;
  MPI_Init(&argc, &argv);
  const mpi::World world;
  const Scalar<double> total = sum(mpi::distribute(arange<double>(10)));
  MPI_Finalize();
  try {
    mpi::barrier();
    return 1;
  } catch (const ValueError&) {
    return total.item() == 45 ? 0 : 1;
  }
} catch (...) {
  return 1;
}
