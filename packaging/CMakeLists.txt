# What a prefix holds besides programs, libraries and headers. Each file is put in the build folder and installed from
# there, so that the two have one layout.

# starling_ship(SOURCE PATH [ALIASES...]) puts a file at PATH in the prefix, with a symbolic link beside it for each
# alias. A source that ends in .in has its @VARIABLES@ replaced.
function(starling_ship source path)
  set(file ${PROJECT_BINARY_DIR}/${path})
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  if(source MATCHES "[.]in$")
    configure_file(${source} ${file} @ONLY)
  else()
    cmake_path(ABSOLUTE_PATH source)
    add_custom_command(OUTPUT ${file} COMMAND ${CMAKE_COMMAND} -E copy ${source} ${file} DEPENDS ${source} COMMENT ""
                       VERBATIM)
    target_sources(shipped_files PRIVATE ${file})
  endif()
  install(FILES ${file} DESTINATION ${folder})
  foreach(alias IN LISTS ARGN)
    file(CREATE_LINK ${name} ${PROJECT_BINARY_DIR}/${folder}/${alias} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${folder}/${alias} DESTINATION ${folder})
  endforeach()
endfunction()

add_custom_target(shipped_files ALL)

set(wrappers mpicxx mpic++ mpiCC)
if(TARGET mpifort)
  list(APPEND wrappers mpifort mpif90 mpif77)
  starling_ship(starling-fortran.pc.in lib/pkgconfig/starling-fortran.pc mpi-fort.pc)
endif()
# The aliases are the names by which Debian, and so CMake, knows any MPI.
starling_ship(starling.pc.in lib/pkgconfig/starling.pc mpi.pc mpi-c.pc mpi-cxx.pc)

starling_ship(modulefile.in share/modulefiles/starling/${PROJECT_VERSION})

list(TRANSFORM wrappers APPEND .1 OUTPUT_VARIABLE wrapper_pages)
starling_ship(man/mpicc.1.in share/man/man1/mpicc.1 ${wrapper_pages})
starling_ship(man/mpiexec.1.in share/man/man1/mpiexec.1 mpirun.1)
starling_ship(man/starling.1.in share/man/man1/starling.1)

starling_ship(completions/mpiexec.bash share/bash-completion/completions/mpiexec mpirun)
starling_ship(completions/starling.bash share/bash-completion/completions/starling)

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/docs/*.md
     ${PROJECT_SOURCE_DIR}/docs/*.png ${PROJECT_SOURCE_DIR}/docs/charts/*.svg)
foreach(page README.md LICENSE ${pages})
  starling_ship(${PROJECT_SOURCE_DIR}/${page} share/doc/starling/${page})
endforeach()

# The licences of what is compiled in ask for their notices. Debian looks for those and Starling's own under this name.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/LICENSE)
file(READ ${PROJECT_SOURCE_DIR}/LICENSE licence)
starling_ship(copyright.in share/doc/starling/copyright)

# See portable/Toolchain.cmake.
if(STARLING_PORTABLE)
  install(DIRECTORY ${STARLING_PORTABLE}/carried/ DESTINATION .)
  set_target_properties(starling-stack PROPERTIES INSTALL_RPATH $ORIGIN/elfutils INSTALL_RPATH_USE_LINK_PATH OFF)
endif()

include(Packages.cmake)
