! The 16-bit floats and fault tolerance, in the file or module that goes with each binding. It runs on 3 ranks.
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
  call check_recovery()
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

  subroutine check_recovery()
    HANDLE(MPI_Comm) :: comm, survivors
    HANDLE(MPI_Group) :: group
    HANDLE(MPI_Request) :: request
    integer, ASYNCHRONOUS :: flag
    integer :: rank, number
    integer(address) :: tolerant
    logical :: truth
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, tolerant, truth, ierror)
    call check(truth .and. tolerant == 0, 'MPIX_FT')
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, ierror)
    call MPI_Comm_rank(comm, rank, ierror)
    if (rank == 1) call MPIX_Comm_revoke(comm, ierror)
    call MPI_Barrier(comm, ierror)
    call check(ierror == MPIX_ERR_REVOKED, 'a barrier on a revoked communicator')
    call MPIX_Comm_is_revoked(comm, truth, ierror)
    call check(truth, 'MPIX_Comm_is_revoked')
    flag = ibclr(31, rank)
    call MPIX_Comm_agree(comm, flag, ierror)
    call check(flag == 24, 'MPIX_Comm_agree')
    flag = ibclr(31, rank + 1)
    call PMPIX_Comm_iagree(comm, flag, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call check(flag == 17, 'MPIX_Comm_iagree')
    call MPIX_Comm_get_failed(comm, group, ierror)
    call MPIX_Comm_ack_failed(comm, 3, number, ierror)
    call check(group == MPI_GROUP_EMPTY .and. number == 0, 'nobody has failed')
    call MPIX_Comm_ishrink(comm, survivors, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPI_Comm_size(survivors, number, ierror)
    call check(number == 3, 'MPIX_Comm_ishrink')
    call MPI_Comm_free(survivors, ierror)
    call MPI_Comm_free(comm, ierror)
  end subroutine
end program
