! flang buffers what it writes to a pipe, so MPI_Abort has to flush it.
program abort_test
  use mpi_f08
  implicit none
  call MPI_Init()
  print '(a)', 'buffered by flang'
  call MPI_Abort(MPI_COMM_WORLD, 3)
end program
