! Arrays whose address is on a GPU, as CUDA Fortran and OpenACC pass them. The program never touches their elements.
program device_test
#include "binding.inc"
  interface
    type(c_ptr) function device_allocate(bytes) bind(c)
      import
      integer(c_size_t), value :: bytes
    end function
    subroutine device_copy(to, from, bytes) bind(c)
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end subroutine
  end interface

  integer, parameter :: rows = 6, columns = 4, elements = rows * columns
  integer(c_size_t), parameter :: bytes = 4 * elements
  integer, pointer, contiguous, asynchronous :: a(:, :), b(:, :)
  type(c_ptr) :: a_address, b_address
  integer :: expected(rows, columns), previous_a(rows, columns), sum_of_a(rows, columns)
  integer :: rank, ranks, next, previous, other, ierror
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Win) :: window

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)
  a_address = device_allocate(bytes)
  b_address = device_allocate(bytes)
  call c_f_pointer(a_address, a, [rows, columns])
  call c_f_pointer(b_address, b, [rows, columns])
  call upload(a_address, values_at(rank))
  previous_a = values_at(previous)
  sum_of_a = 0
  do other = 0, ranks - 1
    sum_of_a = sum_of_a + values_at(other)
  end do

  call clear_b
  call MPI_Sendrecv(a, elements, MPI_INTEGER, next, 0, b, elements, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, &
                    MPI_STATUS_IGNORE, ierror)
  expected = previous_a
  call check_b('whole arrays')

  call MPI_Irecv(b(:, 3:4), 2 * rows, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, requests(1), ierror)
  call MPI_Isend(a(:, 2:3), 2 * rows, MPI_INTEGER, next, 0, MPI_COMM_WORLD, requests(2), ierror)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  expected(:, 3:4) = previous_a(:, 2:3)
  call check_b('contiguous sections')

  call MPI_Allreduce(a, b, elements, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
  expected = sum_of_a
  call check_b('a reduction')

  call MPI_Win_create(b, int(bytes, address), 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, ierror)
  call MPI_Win_fence(0, window, ierror)
  call MPI_Put(a(:, 4), rows, MPI_INTEGER, next, 0_address, rows, MPI_INTEGER, window, ierror)
  expected(:, 1) = previous_a(:, 4)
#if BINDING == 2008
  call MPI_Put(a(2, :), columns, MPI_INTEGER, next, int(rows, address), columns, MPI_INTEGER, window)
  expected(1:columns, 2) = previous_a(2, :)
#endif
  call MPI_Win_fence(0, window, ierror)
  call MPI_Win_free(window, ierror)
  call check_b('a window')

! In the other bindings it is the compiler that copies a section with gaps.
#if BINDING == 2008
  call MPI_Sendrecv(a(1:5:2, 4:1:-1), 12, MPI_INTEGER, next, 0, b(2:4, :), 12, MPI_INTEGER, previous, 0, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  expected(2:4, :) = previous_a(1:5:2, 4:1:-1)
  call check_b('sections with gaps in a blocking call')

  call MPI_Irecv(b(6, :), columns, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(a(1, :), columns, MPI_INTEGER, next, 0, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  expected(6, :) = previous_a(1, :)
  call check_b('sections with gaps in nonblocking calls')

  call MPI_Iallreduce(a(2, :), b(3, :), columns, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  expected(3, :) = sum_of_a(2, :)
  call check_b('sections with gaps in a nonblocking reduction')
#endif
  call MPI_Finalize(ierror)

contains

  function values_at(owner)
    integer, intent(in) :: owner
    integer :: values_at(rows, columns), i
    values_at = reshape([(100 * owner + i, i = 1, elements)], [rows, columns])
  end function

  subroutine upload(to, values)
    type(c_ptr), intent(in) :: to
    integer, intent(in), target :: values(rows, columns)
    call device_copy(to, c_loc(values), bytes)
  end subroutine

  subroutine clear_b
    expected = -1
    call upload(b_address, expected)
  end subroutine

  subroutine check_b(what)
    character(len=*), intent(in) :: what
    integer, target :: held(rows, columns)
    call device_copy(c_loc(held), b_address, bytes)
    call check(all(held == expected), what)
    call clear_b
  end subroutine
end program
