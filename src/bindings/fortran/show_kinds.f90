! mpifort adds this to a program that LLVM flang links with a flag that
! changes kinds. The library finds the flag from mpif.h's common blocks.
! Valid in both source forms.
      SUBROUTINE MPI_STARLING_SHOW_KINDS
      INCLUDE 'mpif.h'
      END
