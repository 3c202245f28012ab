"""Solves a small Poisson problem many times with PETSc's conjugate gradients: a halo and two sums in each iteration."""

import time

from petsc4py import PETSc  # type: ignore[import-not-found]

SIDE = 64
SOLVES = 30


def main() -> None:
    matrix = PETSc.Mat().createAIJ([SIDE * SIDE, SIDE * SIDE], nnz=(5, 5))
    for row in range(*matrix.getOwnershipRange()):
        i, j = divmod(row, SIDE)
        matrix[row, row] = 4
        for a, b in (i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1):
            if 0 <= a < SIDE and 0 <= b < SIDE:
                matrix[row, a * SIDE + b] = -1
    matrix.assemble()

    exact, right_side = matrix.createVecs()
    exact.setArray([row % 7 for row in range(*exact.getOwnershipRange())])
    matrix.mult(exact, right_side)
    solution = exact.duplicate()

    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-10)
    solver.setUp()

    PETSc.COMM_WORLD.barrier()
    start = time.perf_counter()
    for _ in range(SOLVES):
        solver.solve(right_side, solution)
    seconds = time.perf_counter() - start
    error = (solution - exact).norm(PETSc.NormType.INFINITY)
    PETSc.Sys.Print(f"ranks {PETSc.COMM_WORLD.size}\nerror {error:g}\nseconds {seconds:g}")


if __name__ == "__main__":
    main()
