# How the MPI libraries are linked, so that a rank maps little of them.
#
# A page fault in a file maps the 64 KiB around it. Every job runs a tenth of the code, and if that tenth were left where
# the linker finds it, a rank would map most of the library (start, memory). So these are gathered in one place:
#
# - initialisers, finalisers, and the functions that are marked [[gnu::hot]]. That mark is for what every job runs in a
#   layer that most jobs otherwise leave alone, such as the test of whether a profile is wanted;
# - the entry points that every program calls;
# - the namespaces of the engine, including the inline functions and templates that other layers have instantiated;
# - the few parts of the C++ run time that those use.
#
# The order affects nothing but speed and memory. The test benchmarks.footprint fails if it stops working.
include(CheckLinkerFlag)
include(CheckCSourceCompiles)

set(common_procedures Init Init_thread Initialized Finalize Finalized Comm_rank Comm_size Wtime)
set(common_scopes base datatype::StaticObjects datatype::Reduction datatype::find_kernel comm diagnosis coll progress
                  request pt2pt transport::shm transport::Transports job gpu)
# These are the beginnings of mangled names in std: strings, allocators, maps, helpers and coroutine handles.
set(common_templates St7__cxx1112basic_string SaI St8_Rb_tree St8__detail St7__n4861)
set(common_run_time new_op* del_op* guard tree list chrono system_error)

# GNU ld's own script has this line, after those for finalisers and initialisers.
set(hot_pattern "*(.text.hot .text.hot.*)")
set(patterns ${hot_pattern})
foreach(name IN LISTS common_procedures)
  list(APPEND patterns "*(.text.PMPI_${name})")
endforeach()
foreach(member IN LISTS common_run_time)
  list(APPEND patterns "*libstdc++.a:${member}.o(.text .text._Z* .text.__cxa*)")
endforeach()
list(APPEND patterns "*libgcc.a:_popcount*(.text)" "*libgcc.a:cpuinfo.o(.text)" "*libc_nonshared.a:*(.text)"
     "*(.text._Z*constant_init* .text._ZN9__gnu_cxx6__stoa*)")
foreach(name IN LISTS common_templates)
  list(APPEND patterns "*(.text._ZN${name}*)")
endforeach()
foreach(scope IN LISTS common_scopes)
  # A mangled name has each part of the scope after its length.
  string(REPLACE "::" ";" parts "starling::${scope}")
  set(mangled "")
  foreach(part IN LISTS parts)
    string(LENGTH ${part} length)
    string(APPEND mangled ${length}${part})
  endforeach()
  list(APPEND patterns "*(.text._Z*${mangled}*)")
endforeach()
list(JOIN patterns "\n    " patterns)

# The patterns go into a copy of the linker's own script. A short script with INSERT could only add a second section of
# code, in which Valgrind would find no symbols. Other linkers print no script, and keep their own order.
separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS} ${CMAKE_SHARED_LINKER_FLAGS}")
execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -shared -Wl,--verbose -o ${PROJECT_BINARY_DIR}/CMakeFiles/empty.so
                OUTPUT_VARIABLE linker_output ERROR_QUIET)
if(linker_output MATCHES "\n=====+\n(.*[*][(][.]text[.]hot .*)\n=====+\n")
  string(REPLACE "${hot_pattern}" "${patterns}" script "${CMAKE_MATCH_1}")
  set(text_order ${PROJECT_BINARY_DIR}/CMakeFiles/text_order.ld)
  file(CONFIGURE OUTPUT ${text_order} CONTENT "@script@\n" @ONLY)
endif()

# Packed relocations take a fiftieth of the space, but only glibc 2.36 and later can load them.
check_linker_flag(CXX LINKER:--fatal-warnings,-z,pack-relative-relocs LINKER_PACKS_RELOCATIONS)
check_c_source_compiles("#include <features.h>\nint main(void) { _Static_assert(__GLIBC_PREREQ(2, 36), \"\"); }"
                        LOADER_UNPACKS_RELOCATIONS)
if(LINKER_PACKS_RELOCATIONS AND LOADER_UNPACKS_RELOCATIONS)
  set(packed_relocations LINKER:-z,pack-relative-relocs)
endif()

# Links TARGET as an MPI library. It has its own hidden copy of the C++ run time, so that it loads quickly and cannot
# clash with a program's.
function(starling_link_library target)
  set(exports ${PROJECT_SOURCE_DIR}/src/bindings/exports.map)
  target_link_options(${target} PRIVATE ${own_run_time} ${packed_relocations} LINKER:--gc-sections
                      LINKER:--version-script=${exports})
  if(NOT STARLING_SANITIZER)
    target_link_options(${target} PRIVATE LINKER:--as-needed)
  endif()
  if(text_order)
    target_link_options(${target} PRIVATE LINKER:-T,${text_order})
  endif()
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${exports};${text_order}")
endfunction()
