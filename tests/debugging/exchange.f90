! Two ranks that both send first, for the tools to see through the Fortran bindings.
program exchange
  use mpi_f08
  implicit none
  integer :: rank, numbers(3) = 0

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Send(numbers, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD) ! @send
  call MPI_Recv(numbers, 3, MPI_REAL, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ! @receive
  call MPI_Finalize()
end program
