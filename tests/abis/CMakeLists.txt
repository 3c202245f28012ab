# Programs that are built for Debian's MPICH and Open MPI, with those implementations' own flags, and run on Starling.

# Makes the target peer_ABI from the flags that the wrapper shows, if it is installed with its header.
function(find_peer abi wrapper_name query)
  find_program(${abi}_wrapper ${wrapper_name})
  if(NOT ${abi}_wrapper)
    return()
  endif()
  execute_process(COMMAND ${${abi}_wrapper} ${query} OUTPUT_VARIABLE command)
  string(REGEX MATCHALL " -I[^ \n]+" folders "${command}")
  string(REGEX MATCHALL " -[Ll][^ \n]+" libraries "${command}")
  list(TRANSFORM folders REPLACE "^ -I" "")
  list(TRANSFORM libraries STRIP)
  find_path(${abi}_headers mpi.h PATHS ${folders} NO_DEFAULT_PATH)
  if(${abi}_headers)
    add_library(peer_${abi} INTERFACE)
    target_include_directories(peer_${abi} SYSTEM INTERFACE ${folders})
    target_link_libraries(peer_${abi} INTERFACE ${libraries})
    set(peers ${peers} ${abi} PARENT_SCOPE)
  endif()
endfunction()

set(peers "")
find_peer(mpich mpicc.mpich -show)
find_peer(openmpi mpicxx.openmpi --showme)
if(NOT peers STREQUAL "mpich;openmpi")
  skipped_test(abis "MPICH or Open MPI is missing. Run ./dev equip")
  return()
endif()

add_custom_target(foreign_libraries)
add_dependencies(foreign_libraries mpich_abi openmpi_cxx starling_audit mpiexec)

# link_twice(NAME OBJECTS...) makes NAME.pie and NAME.fixed. Open MPI's handles lie at low addresses in the second.
function(link_twice name)
  foreach(linkage pie fixed)
    add_executable(${name}.${linkage} ${exclusion})
    target_link_libraries(${name}.${linkage} PRIVATE ${ARGN})
    add_dependencies(${name}.${linkage} foreign_libraries)
  endforeach()
  target_link_options(${name}.pie PRIVATE -pie)
  target_link_options(${name}.fixed PRIVATE -no-pie)
endfunction()

foreach(abi IN LISTS peers)
  add_library(translation_${abi} OBJECT translation.c)
  target_link_libraries(translation_${abi} PUBLIC peer_${abi})
  target_compile_options(translation_${abi} PRIVATE -fPIE)
  link_twice(translation_${abi} translation_${abi})
  foreach(linkage pie fixed)
    add_test(NAME abis.translation.${abi}.${linkage} COMMAND mpiexec -n 2 $<TARGET_FILE:translation_${abi}.${linkage}>)
  endforeach()

  add_executable(removed_${abi} ../bindings/removed.c)
  target_link_libraries(removed_${abi} PRIVATE peer_${abi})
  add_test(NAME abis.removed.${abi} COMMAND mpiexec -n 1 $<TARGET_FILE:removed_${abi}>)

  add_executable(greeter_${abi} greeter.c)
  target_link_libraries(greeter_${abi} PRIVATE peer_${abi})
endforeach()

add_executable(greeter_standard greeter.c)
target_link_libraries(greeter_standard PRIVATE mpi_abi)
add_executable(opener opener.c)

add_executable(cxx_bindings cxx_bindings.cpp)
target_link_libraries(cxx_bindings PRIVATE peer_openmpi)
add_test(NAME abis.cxx_bindings COMMAND mpiexec -n 2 $<TARGET_FILE:cxx_bindings>)

add_executable(leniency leniency.c)
target_link_libraries(leniency PRIVATE peer_openmpi)
add_test(NAME abis.leniency COMMAND mpiexec -n 3 $<TARGET_FILE:leniency>)
add_test(NAME abis.leniency.checked COMMAND mpiexec --check -n 3 $<TARGET_FILE:leniency>)
string(JOIN .* findings "buffer overlaps" "not been committed" "applied to MPI_BYTE" "without MPI_Win_unlock_all")
set_tests_properties(abis.leniency.checked PROPERTIES PASS_REGULAR_EXPRESSION "${findings}" FAIL_REGULAR_EXPRESSION FAILED)

set(environment
    PREFIX=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER}
    PROGRAMS=${CMAKE_CURRENT_BINARY_DIR} MPICH_HEADERS=${mpich_headers} OPENMPI_HEADERS=${openmpi_headers})
# The modules are in a folder that the Fortran wrapper names.
foreach(abi IN LISTS peers)
  execute_process(COMMAND mpifort.${abi} -show OUTPUT_VARIABLE command)
  string(REGEX MATCHALL " -I[^ \n]+" folders "${command}")
  list(TRANSFORM folders REPLACE "^ -I" "")
  find_path(${abi}_modules mpi_f08.mod PATHS ${folders} NO_DEFAULT_PATH)
endforeach()
set(tests constants prototypes redirection)
if(TARGET mpich_fortran AND mpich_modules AND openmpi_modules)
  list(APPEND tests fortran_interfaces)
  list(APPEND environment MPICH_MODULES=${mpich_modules} OPENMPI_MODULES=${openmpi_modules})
else()
  skipped_test(abis.fortran_interfaces "the Fortran modules of MPICH or Open MPI are missing")
endif()
foreach(name IN LISTS tests)
  add_test(NAME abis.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(abis.${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()

cluster_test(abis hosts.py -- $<TARGET_FILE:mpiexec> -host n1,n2:2 $<TARGET_FILE:greeter_openmpi> spawn)
set_tests_properties(cluster.abis PROPERTIES PASS_REGULAR_EXPRESSION "child: 1 of Starling.*Open MPI ABI"
                                             FAIL_REGULAR_EXPRESSION "of Open MPI")

include(MpiTests.cmake)
