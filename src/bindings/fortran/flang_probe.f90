! Fails unless flang copies a section for a buffer that is declared as in the mpi module. The modules need the letter C
! (generator/modules.py), and a version that took it as leave to skip the copy would send the wrong elements.
program flang_probe
  interface
    subroutine take(buf) bind(c, name='take_two')
      !DIR$ IGNORE_TKR (TKRDMC) buf
      type(*) :: buf(*)
    end subroutine
  end interface
  integer :: numbers(3) = [1, 2, 3]
  call take(numbers(::2))
end program

subroutine take_two(numbers) bind(c)
  integer :: numbers(2)
  if (numbers(2) /= 3) error stop 'it does not copy an array section for a buffer of the mpi module'
end subroutine
