! One source serves all three bindings: BINDING is 77 for mpif.h, 90 for the mpi module and 2008 for mpi_f08.
#if BINDING == 2008
  use mpi_f08
#define HANDLE(name) type(name)
#define VALUE_OF(handle) handle%MPI_VAL
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(status, name) status%name
#define FIELD_AT(statuses, place, name) statuses(place)%name
#else
#if BINDING == 90
  use mpi
#endif
#define HANDLE(name) integer
#define VALUE_OF(handle) handle
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(status, name) status(name)
#define FIELD_AT(statuses, place, name) statuses(name, place)
#endif
! Without an interface, flang 19 refuses a whole variable that has either attribute.
#if BINDING == 77 && defined(__flang__)
#define ASYNCHRONOUS target
#define VOLATILE target
#endif
  use checks
  use, intrinsic :: iso_c_binding
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  integer, parameter :: address = MPI_ADDRESS_KIND
