! Each form that an argument takes in Fortran, on up to 4 ranks.
program arguments_test
  use callbacks
#include "binding.inc"
  integer :: rank, ranks, next, previous, ierror, level, numbers(4)
  HANDLE(MPI_Comm) :: parent

  interface
    integer(c_int) function profiler_saw(calls) bind(c)
      import :: c_int, c_char
      character(kind=c_char), intent(in) :: calls(*)
    end function
#if BINDING != 2008
    integer(c_int) function tag_in_c(comm, status) bind(c)
      import :: c_int
      integer(c_int), value :: comm
      integer(c_int) :: status(*)
    end function
#endif
  end interface

  call MPI_Init_thread(MPI_THREAD_FUNNELED, level, ierror)
  call check(ierror == MPI_SUCCESS .and. level >= MPI_THREAD_FUNNELED, 'MPI_Init_thread')
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)
  call MPI_Comm_get_parent(parent, ierror)
  if (parent /= MPI_COMM_NULL) then
    call report_to_parent()
  else
    call test_library()
    call test_profiler()
    call test_requests()
    call test_buffers()
    call test_parts_of_arrays(numbers)
    call test_datatypes()
    call test_strings()
    call test_topologies()
    call test_memory()
    call test_callbacks(rank, ranks)
    call test_spawn()
  end if
  call MPI_Finalize(ierror)

contains
  subroutine test_library()
    character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
    integer :: length
    call MPI_Get_library_version(version, length, ierror)
    call check(index(version(:length), 'Starling') > 0 .and. len_trim(version) <= length, 'this is Starling')
  end subroutine

  subroutine test_profiler()
    HANDLE(MPI_Datatype) :: types(4)
    integer :: ones(4), places(4), sent(4), received(4), same

    call check(profiler_saw('Comm_size '//c_null_char) == 1, 'a C profiler sees a call once')
    call PMPI_Comm_size(MPI_COMM_WORLD, same, ierror)
    call check(profiler_saw(c_null_char) == 1 .and. same == ranks, 'it does not see a PMPI call')
    types = MPI_INTEGER
    ones = 1
    places = [0, 4, 8, 12]
    sent = rank
    call MPI_Alltoallw(sent, ones, places, types, received, ones, places, types, MPI_COMM_WORLD, ierror)
    call check(all(received(:ranks) == places(:ranks) / 4), 'MPI_Alltoallw')
    call check(profiler_saw('Alltoallw '//c_null_char) == 1, 'it does not see the calls that convert arguments')
  end subroutine

  subroutine test_requests()
    integer, parameter :: many = 300
    HANDLE(MPI_Request) :: requests(many)
    HANDLE(MPI_Message) :: message
    STATUS(status)
    STATUSES(statuses, many)
    integer, ASYNCHRONOUS :: received(many)
    integer :: indices(many), i, index, count
    logical :: flag

    do i = 1, many
      call MPI_Irecv(received(i), 1, MPI_INTEGER, MPI_ANY_SOURCE, i, MPI_COMM_SELF, requests(i), ierror)
    end do
    call MPI_Testany(many, requests, index, flag, status, ierror)
    call check(.not. flag .and. index == MPI_UNDEFINED, 'no index')
    call MPI_Send(-1, 1, MPI_INTEGER, 0, 1, MPI_COMM_SELF, ierror)
    call MPI_Waitany(3, requests, index, status, ierror)
    call check(index == 1 .and. requests(1) == MPI_REQUEST_NULL .and. requests(2) /= MPI_REQUEST_NULL, 'an index')
    call check(FIELD(status, MPI_TAG) == 1 .and. FIELD(status, MPI_SOURCE) == 0, 'a status')
    call MPI_Ssend(-5, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, ierror)
    call MPI_Ssend(-many, 1, MPI_INTEGER, 0, many, MPI_COMM_SELF, ierror)
    call MPI_Waitsome(many, requests, count, indices, statuses, ierror)
    call check(count == 2 .and. all(indices(:2) == [5, many]), 'indices')
    call check(FIELD_AT(statuses, 2, MPI_TAG) == many, 'statuses')
    do i = 2, many - 1
      if (i /= 5) call MPI_Send(-i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, ierror)
    end do
    call MPI_Waitall(many, requests, MPI_STATUSES_IGNORE, ierror)
    call MPI_F_sync_reg(received)
    call check(all(received == [(-i, i=1, many)]), 'what many requests received')
    call MPI_Waitsome(many, requests, count, indices, statuses, ierror)
    call check(count == MPI_UNDEFINED, 'no indices')

    call MPI_Isend(rank, 1, MPI_INTEGER, next, 9, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Mprobe(previous, MPI_ANY_TAG, MPI_COMM_WORLD, message, status, ierror)
    call MPI_Mrecv(i, 1, MPI_INTEGER, message, MPI_STATUS_IGNORE, ierror)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, ierror)
    call check(i == previous .and. message == MPI_MESSAGE_NULL, 'a matched receive')
    call check(FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0, 'an ignored status is not written')
#if BINDING != 2008
    call check(tag_in_c(MPI_COMM_WORLD, status) == 9, 'a handle and a status in C')
    call check(tag_in_c(MPI_COMM_WORLD, MPI_STATUS_IGNORE) == -1, 'MPI_F_STATUS_IGNORE')
#elif !defined(PEER)
    block
      integer :: array(MPI_STATUS_SIZE)
      integer(MPI_COUNT_KIND) :: elements
      call MPI_Status_set_elements(status, MPI_BYTE, 2_MPI_COUNT_KIND**33)
      call MPI_Status_f082f(status, array)
      call MPI_Status_f2f08(array, statuses(1))
      call MPI_Get_count(statuses(1), MPI_BYTE, elements)
      call check(array(MPI_TAG) == 9 .and. elements == 2_MPI_COUNT_KIND**33, 'a status with a large count, converted')
    end block
#endif
  end subroutine

  subroutine test_buffers()
    HANDLE(MPI_Datatype) :: absolute
    double precision :: total
    character(len=5) :: word
    integer, VOLATILE :: number
    integer(address) :: place(1)

    total = rank + 0.5d0
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror)
    call check(nint(2 * total) == ranks**2, 'MPI_IN_PLACE')
    word = merge('north', 'south', rank == 0)
    call MPI_Bcast(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
    call check(word == 'north', 'a buffer of characters')
    number = rank + 40
    call MPI_Get_address(number, place(1), ierror)
    call MPI_Type_create_struct(1, [1], place, [MPI_INTEGER], absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, ierror)
    call check(number == 40, 'MPI_BOTTOM')
    call MPI_Type_free(absolute, ierror)
#if BINDING == 2008 || !defined(PEER)
    call check(MPI_Aint_diff(MPI_Aint_add(place(1), 12_address), place(1)) == 12, 'arithmetic on addresses')
#endif
    total = MPI_Wtime()
    call check(MPI_Wtime() >= total .and. MPI_Wtick() > 0 .and. MPI_Wtick() < 1, 'the clock')
  end subroutine

  ! Neither array is known to be contiguous.
  subroutine test_parts_of_arrays(shaped)
    integer, intent(out) :: shaped(:)
    integer, pointer :: cells(:)

    shaped = [1, 2, 3, 4]
    allocate (cells(4), source=0)
    call MPI_Allgather(shaped(2), 2, MPI_INTEGER, cells(3), 2, MPI_INTEGER, MPI_COMM_SELF, ierror)
    call check(all(cells == [0, 0, 2, 3]), 'an element as a buffer')
    call MPI_Allgather(shaped(::3), 2, MPI_INTEGER, cells(::2), 2, MPI_INTEGER, MPI_COMM_SELF, ierror)
    call check(all(cells == [1, 0, 4, 3]), 'a section as a buffer')
    deallocate (cells)
  end subroutine

  subroutine test_datatypes()
    HANDLE(MPI_Datatype) :: made, types(2)
    HANDLE(MPI_Group) :: world, some
    integer :: integers(3), bytes, ranges(3, 1)
    integer(address) :: addresses(1)
    double precision :: doubles(2)
    complex :: single

    call MPI_Type_vector(2, 3, 4, MPI_REAL, made, ierror)
    types = MPI_BYTE
    call MPI_Type_get_contents(made, 3, 0, 2, integers, addresses, types, ierror)
    call check(all(integers == [2, 3, 4]) .and. types(1) == MPI_REAL, 'the contents of a datatype')
    call MPI_Type_free(made, ierror)
    call MPI_Type_create_f90_real(15, MPI_UNDEFINED, made, ierror)
    call MPI_Type_size(made, bytes, ierror)
    call check(bytes == storage_size(real(0, selected_real_kind(15))) / 8, 'MPI_Type_create_f90_real')
#if BINDING != 77 || !defined(PEER_mpich)
    call MPI_Sizeof(doubles, bytes, ierror)
    call check(bytes == 8, 'MPI_Sizeof of an array')
    call MPI_Sizeof(single, bytes, ierror)
    call MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, bytes, made, ierror)
    call check(made == MPI_COMPLEX8 .or. made == MPI_COMPLEX, 'MPI_Sizeof of a scalar')
#endif

    ranges(:, 1) = [0, ranks - 1, 2]
    call MPI_Comm_group(MPI_COMM_WORLD, world, ierror)
    call MPI_Group_range_incl(world, 1, ranges, some, ierror)
    call MPI_Group_rank(some, bytes, ierror)
    call check(bytes == merge(rank / 2, MPI_UNDEFINED, modulo(rank, 2) == 0), 'ranges of ranks')
    call MPI_Group_free(some, ierror)
    call MPI_Group_free(world, ierror)
  end subroutine

  subroutine test_strings()
    HANDLE(MPI_Info) :: info
    character(len=MPI_MAX_OBJECT_NAME) :: name
    character(len=8) :: text
    integer :: length
    logical :: flag

    name = repeat('x', len(name))
    call MPI_Comm_set_name(MPI_COMM_SELF, ' my own  ', ierror)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    call check(name == ' my own' .and. length == 7, 'a name keeps its leading blanks')
    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, ' colour ', '  sky blue ', ierror)
    call MPI_Info_get(info, 'colour', 8, text, flag, ierror)
    call check(flag .and. text == 'sky blue', 'a value that fills its variable')
    call MPI_Info_get(info, 'colour', 3, text, flag, ierror)
    call check(text == 'sky', 'a value that is cut short')
    call MPI_Info_get(info, 'shape', 8, text, flag, ierror)
    call check(.not. flag .and. text == 'sky', 'no value')
#ifndef PEER
    length = 0
    call MPI_Info_get_string(info, 'colour', length, text, flag, ierror)
    call check(length == 8 .and. text == 'sky', 'the length alone')
    length = 5
    call MPI_Info_get_string(info, 'colour', length, text, flag, ierror)
    call check(length == 8 .and. text == 'sky b', 'the length has no null in it')
#endif
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine test_topologies()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Datatype) :: types(2)
    integer :: lengths(2), place(2), received(2), in, out
    logical :: periodic(2), weighted

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.true., .false.], .false., comm, ierror)
    call MPI_Cart_get(comm, 2, lengths, periodic, place, ierror)
    call check(all(periodic .eqv. [.true., .false.]) .and. all(place == [rank, 0]), 'arrays of logicals')
    call MPI_Comm_free(comm, ierror)

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [previous], MPI_UNWEIGHTED, 1, [next], MPI_UNWEIGHTED, &
                                        MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, in, out, weighted, ierror)
    call check(.not. weighted .and. in == 1, 'MPI_UNWEIGHTED')
    types = MPI_INTEGER
    call MPI_Neighbor_alltoallw([rank], [1], [0_address], types, received, [1], [4_address], types, comm, ierror)
    call check(received(2) == previous, 'MPI_Neighbor_alltoallw')
    call MPI_Comm_free(comm, ierror)
  end subroutine

  subroutine test_memory()
    HANDLE(MPI_Win) :: window
    type(c_ptr) :: base
    integer, pointer :: cells(:)
    integer(address) :: found, start
    integer, target :: space(1000)
    integer :: bytes
    logical :: flag

#if BINDING == 2008 || (BINDING == 90 && !defined(PEER))
    call MPI_Win_allocate(8_address, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window, ierror)
    start = transfer(base, start)
#else
    call MPI_Win_allocate(8_address, 4, MPI_INFO_NULL, MPI_COMM_WORLD, start, window, ierror)
    base = transfer(start, base)
#endif
    call c_f_pointer(base, cells, [2])
    call MPI_Win_fence(0, window, ierror)
    call MPI_Put(rank, 1, MPI_INTEGER, next, 1_address, 1, MPI_INTEGER, window, ierror)
    call MPI_Win_fence(0, window, ierror)
    call check(cells(2) == previous, 'allocated memory')
    call MPI_Win_get_attr(window, MPI_WIN_BASE, found, flag, ierror)
    call check(found == start, 'MPI_WIN_BASE')
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, found, flag, ierror)
    call check(found == 8, 'MPI_WIN_SIZE')
    call MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, found, flag, ierror)
    call check(found == MPI_WIN_FLAVOR_ALLOCATE, 'MPI_WIN_CREATE_FLAVOR')
    call MPI_Win_free(window, ierror)

    call MPI_Buffer_attach(space, 4000, ierror)
#if BINDING == 2008
    call MPI_Buffer_detach(base, bytes)
    call check(transfer(base, start) == loc(space) .and. bytes == 4000, 'the detached buffer')
#else
    cells => space(999:)
    cells = 3
    call MPI_Buffer_detach(cells, bytes, ierror)
    call check(all(cells == 3) .and. bytes == 4000, 'no address is written to a choice buffer')
#endif
  end subroutine

  subroutine report_to_parent()
    character(len=20) :: line
    character(len=9) :: first, second
    call get_command_argument(1, first)
    call get_command_argument(2, second)
    write (line, '(i1, 4a)') command_argument_count(), ':', trim(first), ':', trim(second)
    call MPI_Send(line, 20, MPI_CHARACTER, 0, 0, parent, ierror)
    call MPI_Comm_disconnect(parent, ierror)
  end subroutine

  subroutine expect_lines(children, expected)
    HANDLE(MPI_Comm) :: children
    character(len=*), intent(in) :: expected(:)
    character(len=20) :: line
    integer :: child
    do child = 1, merge(size(expected), 0, rank == 0)
      call MPI_Recv(line, 20, MPI_CHARACTER, child - 1, 0, children, MPI_STATUS_IGNORE, ierror)
      call check(line == expected(child), 'the arguments of a child: '//line)
    end do
    call MPI_Comm_disconnect(children, ierror)
  end subroutine

  subroutine test_spawn()
    HANDLE(MPI_Comm) :: children
    character(len=1000) :: commands(2)
    character(len=6) :: words(2, 3)
    integer :: codes(2)

    call get_command_argument(0, commands(1))
    commands(2) = commands(1)
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
                        MPI_ERRCODES_IGNORE, ierror)
    call expect_lines(children, ['0::'])
    words = ' '
    words(1, :2) = [' a b', 'c   ']
    words(2, 1) = 'd'
    codes = -1
    call MPI_Comm_spawn_multiple(2, commands, words, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, &
                                 children, codes, ierror)
    call check(all(codes == MPI_SUCCESS), 'the codes of the children')
    call expect_lines(children, ['2:a b:c', '1:d:   '])
  end subroutine
end program
