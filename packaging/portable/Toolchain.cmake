# Builds for glibc 2.28, with nothing but what `prepare FOLDER` has made:
#
#   cmake -B build-portable --toolchain packaging/portable/Toolchain.cmake -DSTARLING_PORTABLE=FOLDER
#
# This is no cross build, since its programs also run on this machine.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES STARLING_PORTABLE)
set(portable_tools ${STARLING_PORTABLE}/tools)
set(portable_triple x86_64-conda-linux-gnu)

set(CMAKE_C_COMPILER ${portable_tools}/bin/${portable_triple}-gcc)
set(CMAKE_CXX_COMPILER ${portable_tools}/bin/${portable_triple}-g++)
set(STARLING_FORTRAN_COMPILER ${portable_tools}/bin/${portable_triple}-gfortran CACHE FILEPATH "")
set(STARLING_WRAPPER_CC gcc CACHE STRING "")
set(STARLING_WRAPPER_CXX g++ CACHE STRING "")
set(STARLING_WRAPPER_FC gfortran CACHE STRING "")

set(CMAKE_FIND_ROOT_PATH ${STARLING_PORTABLE}/libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# A symbol that was left undefined would have no version, and so would hide the need for a newer C library. The
# compiler's own archives have debugging information, which names the folders in which they were built.
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-L${CMAKE_FIND_ROOT_PATH}/lib -Wl,-rpath-link,${portable_tools}/lib,--no-undefined,--strip-debug")
endforeach()
