# The tarball and the Debian package, which `cpack` makes in the build folder.
#
# The package is the whole prefix in a folder of its own. In /usr it has only symbolic links, each with "starling" in its
# name, as Debian's other MPIs have mpicc.mpich and mpicc.openmpi. So it can share no file with them.

set(CPACK_STARLING_HOME /opt/starling)
set(links ${CMAKE_CURRENT_BINARY_DIR}/links)
file(REMOVE_RECURSE ${links})

function(starling_system_link path target)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${links}/${folder})
  file(CREATE_LINK ${CPACK_STARLING_HOME}/${target} ${links}/${path} SYMBOLIC)
endfunction()

foreach(command starling mpiexec mpirun mpicc ${wrappers})
  string(REGEX REPLACE "^mpi.+" "\\0.starling" name ${command})
  starling_system_link(bin/${name} bin/${command})
  starling_system_link(share/man/man1/${name}.1 share/man/man1/${command}.1)
  if(command MATCHES "starling|mpiexec|mpirun")
    starling_system_link(share/bash-completion/completions/${name} share/bash-completion/completions/${command})
  endif()
endforeach()
starling_system_link(share/modules/modulefiles/starling share/modulefiles/starling)
starling_system_link(share/doc/starling-mpi share/doc/starling)
install(DIRECTORY ${links}/ DESTINATION usr COMPONENT system_links EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/DebianLayout.cmake)
set(CPACK_PACKAGE_FILE_NAME starling-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Starling authors" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "implementation of MPI 5.0")
set(CPACK_PACKAGE_DESCRIPTION
    "Starling is an MPI library with a launcher and compiler wrappers. It also runs
programs that were built for MPICH, Intel MPI or Open MPI. It is installed in
${CPACK_STARLING_HOME}, beside any other MPI.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_PACKAGE_NAME starling-mpi)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, g++, gfortran, libc6-dev")
# Each is loaded or run only by the jobs that need it.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfabric1, libpmix2, openssh-client, environment-modules")

include(CPack)
