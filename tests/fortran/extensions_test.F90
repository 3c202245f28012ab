! The 16-bit floating-point datatypes, in the file or module that goes with each binding. It runs on 3 ranks.
program extensions_test
#if BINDING == 2008
  use mpi_f08_ext
#elif BINDING == 90
  use mpi_ext
#endif
#include "binding.inc"
#if BINDING == 77
  include 'mpif-ext.h'
#endif
  integer :: ierror

  call MPI_Init(ierror)
  ! The first number of each call is 1.5, and the second is 4.5.
  call check_sum(MPIX_C_FLOAT16, 2, int(z'3e00'), int(z'4480'))
  call check_sum(MPIX_SHORT_FLOAT, 2, int(z'3e00'), int(z'4480'))
  call check_sum(MPIX_C_SHORT_FLOAT_COMPLEX, 1, int(z'3e00'), int(z'4480'))
  call check_sum(MPIX_CXX_SHORT_FLOAT_COMPLEX, 1, int(z'3e00'), int(z'4480'))
  call check_sum(MPIX_BFLOAT16, 2, int(z'3fc0'), int(z'4090'))
  call MPI_Finalize(ierror)

contains
  subroutine check_sum(datatype, count, term, total)
    HANDLE(MPI_Datatype), intent(in) :: datatype
    integer, intent(in) :: count, term, total
    integer(c_int16_t) :: numbers(2)
    numbers = int(term, c_int16_t)
    call MPI_Allreduce(MPI_IN_PLACE, numbers, count, datatype, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check(all(numbers == total), 'a sum of 16-bit floats')
  end subroutine
end program
