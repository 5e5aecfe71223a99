#include <afx/afx.hpp>
#include <afx/mpi.hpp>

int main() {
  const afx::mpi::World world;
  return sum(afx::mpi::distribute(afx::arange<int>(5))).item() == 10 ? 0 : 1;
}
