// A shear wave on a D3Q19 lattice. These headers stand in for palabos3D.hh, which GCC 12 rejects.
#include <unistd.h>

#include "palabos3D.h"
#include "core/headers3D.hh"
#include "atomicBlock/headers3D.hh"
#include "basicDynamics/headers3D.hh"
#include "latticeBoltzmann/headers3D.hh"

using namespace plb;
using descriptors::D3Q19Descriptor;

int main() {
  const plint side = 50;
  BlockLattice3D<double, D3Q19Descriptor> lattice(side, side, side, new BGKdynamics<double, D3Q19Descriptor>(1.2));
  for (plint cell = 0; cell < side * side * side; cell++) {
    const plint x = cell / (side * side), y = cell / side % side, z = cell % side;
    iniCellAtEquilibrium(lattice.get(x, y, z), 1.0, Array<double, 3>(0.01 * std::sin(0.1 * y), 0.0, 0.0));
  }
  getpgrp();
  for (int step = 0; step < 100; step++) lattice.collideAndStream();
  return lattice.get(9, 9, 9).computeDensity() < 0;
}
