! Runs the scenario that the argument names, on two ranks. kinds_test.py compiles it with flags that change kinds.
#define SUM_OF(mine, total, datatype) mine = [1, 2, 3, 4]; total = 0; \
  call MPI_Allreduce(mine, total, 4_c_int, datatype, MPI_SUM, MPI_COMM_WORLD, ierror); right = all(total == 2 * mine)

program kinds
#include "binding.inc"
  real :: reals(4), real_sums(4), pairs(2, 2)
  real(4) :: singles(4), single_sums(4)
  real(8) :: eights(4), eight_sums(4)
  double precision :: doubles(4), double_sums(4)
  complex :: complexes(4), complex_sums(4)
  integer :: integers(4), integer_sums(4)
  integer(8) :: longs(4)
  integer(c_int) :: ierror, rank
  integer(address) :: lower_bound, extent
#if BINDING == 2008
  type(MPI_Datatype) :: made
  type(MPI_Request) :: request
  type(MPI_Op) :: op
  type(MPI_Comm) :: inter
  type(MPI_Win) :: window
  procedure(MPI_User_function) :: add_eights
#else
  integer(c_int) :: made, request
#endif
  character(len=20) :: scenario
  logical :: right, truths(4)

  call get_command_argument(1, scenario)
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  select case (scenario)
  case ('real')
    SUM_OF(reals, real_sums, MPI_REAL)
  case ('real4_as_real')
    SUM_OF(singles, single_sums, MPI_REAL)
  case ('real_as_double')
    SUM_OF(reals, real_sums, MPI_DOUBLE_PRECISION)
  case ('real8')
    SUM_OF(eights, eight_sums, MPI_REAL8)
  case ('double')
    SUM_OF(doubles, double_sums, MPI_DOUBLE_PRECISION)
  case ('complex')
    SUM_OF(complexes, complex_sums, MPI_COMPLEX)
  case ('integer')
    SUM_OF(integers, integer_sums, MPI_INTEGER)
  case ('integer8')
    longs = [1, 2, 3, 4]
    call MPI_Allreduce(MPI_IN_PLACE, longs, 4_c_int, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD, ierror)
    right = all(longs == [2, 4, 6, 8])
  case ('logical')
    truths = [.true., logical(rank == 0), .false., .true.]
    call MPI_Allreduce(MPI_IN_PLACE, truths, 4_c_int, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, ierror)
    right = all(truths .eqv. [.true., .false., .false., .true.])
  case ('pair')
    pairs = reshape([rank, rank, -rank, rank], [2, 2])
    call MPI_Iallreduce(MPI_IN_PLACE, pairs, 2_c_int, MPI_2REAL, MPI_MAXLOC, MPI_COMM_WORLD, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    right = all(pairs == reshape([1, 1, 0, 0], [2, 2]))
  case ('contiguous')
    call MPI_Type_contiguous(4_c_int, MPI_REAL, made, ierror)
    call MPI_Type_get_extent(made, lower_bound, extent, ierror)
    right = extent == sizeof(reals)
  case ('struct')
    call MPI_Type_create_struct(1_c_int, [4_c_int], [0_address], [MPI_REAL], made, ierror)
    call MPI_Type_get_extent(made, lower_bound, extent, ierror)
    right = extent == sizeof(reals)
  case ('selected')
    call MPI_Type_create_f90_real(15_c_int, 300_c_int, made, ierror)
    SUM_OF(eights, eight_sums, made)
  case ('ignored')
    ! Every MPI_REAL here is an argument that MPI does not read.
    longs = rank + 1
    call MPI_Allgather(MPI_IN_PLACE, 0_c_int, MPI_REAL, longs, 1_c_int, MPI_INTEGER8, MPI_COMM_WORLD, ierror)
    right = all(longs(1:2) == [1, 2])
    if (rank == 0) then
      call MPI_Gather(MPI_IN_PLACE, 0_c_int, MPI_REAL, longs, 1_c_int, MPI_INTEGER8, rank, MPI_COMM_WORLD, ierror)
      call MPI_Scatter(longs, 1_c_int, MPI_INTEGER8, MPI_IN_PLACE, 0_c_int, MPI_REAL, rank, MPI_COMM_WORLD, ierror)
    else
      call MPI_Gather([7_8], 1_c_int, MPI_INTEGER8, integers, 0_c_int, MPI_REAL, 0_c_int, MPI_COMM_WORLD, ierror)
      call MPI_Scatter(integers, 0_c_int, MPI_REAL, longs(2), 1_c_int, MPI_INTEGER8, 0_c_int, MPI_COMM_WORLD, ierror)
    end if
    right = right .and. longs(2) == 7
  case ('gather')
    reals = rank + 1
    call MPI_Gather(reals, 1_c_int, MPI_REAL, real_sums, 1_c_int, MPI_REAL, 1_c_int, MPI_COMM_WORLD, ierror)
    call MPI_Scatter(real_sums, 1_c_int, MPI_REAL, reals(2), 1_c_int, MPI_REAL, 1_c_int, MPI_COMM_WORLD, ierror)
    right = reals(2) == rank + 1
  case ('twice')
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
    call MPI_Bcast(integers, 1_c_int, MPI_REAL, 0_c_int, MPI_COMM_WORLD, ierror)
    call MPI_Bcast(integers, 1_c_int, MPI_REAL, 0_c_int, MPI_COMM_WORLD, ierror)
    right = ierror /= MPI_SUCCESS
#if BINDING == 2008
  case ('user_real', 'user_real8')
    call MPI_Op_create(add_eights, .true._c_int, op)
    eights = 1
    call MPI_Allreduce(MPI_IN_PLACE, eights, 4_c_int, merge(MPI_REAL, MPI_REAL8, scenario == 'user_real'), op, &
                       MPI_COMM_WORLD)
    right = all(eights == 2)
  case ('unread_buffer')
    ! MPI does not read `singles`, so its kind must not decide the datatype.
    reals = [1, 2, 3, 4]
    real_sums = 0
    call MPI_Intercomm_create(MPI_COMM_SELF, 0_c_int, MPI_COMM_WORLD, 1_c_int - rank, 0_c_int, inter)
    if (rank == 0) call MPI_Reduce(singles, real_sums, 4_c_int, MPI_REAL, MPI_SUM, MPI_ROOT, inter)
    if (rank == 1) call MPI_Reduce(reals, singles, 4_c_int, MPI_REAL, MPI_SUM, 0_c_int, inter)
    call check(rank == 1 .or. all(real_sums == reals), 'reduction')
    real_sums = 0
    call MPI_Win_create(reals, sizeof(reals), 1_c_int, MPI_INFO_NULL, MPI_COMM_WORLD, window)
    call MPI_Win_fence(0_c_int, window)
    call MPI_Fetch_and_op(singles, real_sums, MPI_REAL, rank, 0_address, MPI_NO_OP, window)
    call MPI_Win_fence(0_c_int, window)
    call MPI_Win_free(window)
    right = real_sums(1) == 1
#endif
  case ('time')
    right = MPI_Wtick() > 1e-12 .and. MPI_Wtick() < 1e-1 .and. MPI_Wtime() >= 1e-12 .and. MPI_Wtime() < 1e12
  end select
  call check(right, scenario)
  call MPI_Finalize(ierror)
end program

#if BINDING == 2008
subroutine add_eights(invec, inoutvec, length, datatype)
  use mpi_f08
  use, intrinsic :: iso_c_binding
  implicit none
  type(c_ptr), value :: invec, inoutvec
  integer(c_int) :: length
  type(MPI_Datatype) :: datatype
  real(8), pointer :: terms(:), sums(:)
  call c_f_pointer(invec, terms, [length])
  call c_f_pointer(inoutvec, sums, [length])
  if (datatype == MPI_REAL8) sums = sums + terms
end subroutine
#endif
