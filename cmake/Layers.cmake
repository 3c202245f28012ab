# How Starling's own code is compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${STARLING_WERROR}>:-Werror>)

# A sanitizer has to intercept the C++ run time, so only other builds link that statically and hide it.
if(STARLING_SANITIZER STREQUAL thread)
  set(sanitizer -fsanitize=thread)
  # GCC warns that ThreadSanitizer ignores fences. That can only make it report more.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
elseif(STARLING_SANITIZER MATCHES "^(address|fuzzer)$")
  set(sanitizer -fsanitize=address,undefined $<$<STREQUAL:${STARLING_SANITIZER},fuzzer>:-fsanitize=fuzzer-no-link>)
  add_compile_options(-fno-sanitize-recover=all -fno-omit-frame-pointer)
  # GCC defines __SANITIZE_ADDRESS__ itself. _GLIBCXX_ASSERTIONS finds an index that is out of range but lands in
  # other valid memory.
  add_compile_definitions($<$<CXX_COMPILER_ID:Clang>:__SANITIZE_ADDRESS__>
                          $<$<STREQUAL:${STARLING_SANITIZER},fuzzer>:_GLIBCXX_ASSERTIONS>)
elseif(STARLING_SANITIZER)
  message(FATAL_ERROR "STARLING_SANITIZER is '${STARLING_SANITIZER}', but it must be thread, address or fuzzer")
else()
  set(own_run_time -static-libstdc++ -static-libgcc)
endif()
if(sanitizer)
  add_compile_options(${sanitizer} -O1 -g1)
  add_link_options(${sanitizer})
endif()

# Only fmt's headers are used, so that the library loads wherever there is a C library.
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)

add_library(starling_options INTERFACE)
target_include_directories(starling_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(starling_options SYSTEM INTERFACE ${FMT_INCLUDE_DIR})
target_compile_options(starling_options INTERFACE -fvisibility=hidden -fvisibility-inlines-hidden -ffunction-sections
                                                  -fdata-sections)

# In a large translation unit, GCC's default inlining budget runs out before even the smallest functions have been
# inlined (stream-8B).
set(large_inlining_budget $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)

# GCC collects its garbage less often with this size, in KiB, which saves time at the cost of memory.
set(large_compiler_heap $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)

# Code is `hot` if an application may spend time in it, and `cold` otherwise. Cold code is optimised less, to shorten
# the build. -fPIC is given explicitly, to programs too, because it must be the same as for the precompiled header.
set(hot_options -fPIC ${large_compiler_heap} ${large_inlining_budget})
set(cold_options -fPIC ${large_compiler_heap} $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # What cold code needs from -O1 is inlining. These passes take a sixth of the time and change little.
  list(APPEND cold_options -fno-tree-pta -fno-ipa-modref -fno-ipa-reference -fno-thread-jumps -fno-tree-dominator-opts
       -fno-tree-dse -fno-dse -fno-tree-sink -fno-tree-reassoc -fno-tree-slsr -fno-tree-loop-optimize
       -fno-forward-propagate -fno-if-conversion -fno-if-conversion2)
  # This puts initialisers, and functions that are marked hot or cold, in sections of their own (see LibraryLayout.cmake).
  list(APPEND cold_options -freorder-functions)
endif()

# The standard headers take a second to parse, so they are precompiled once for each of those sets of options. Builds
# with clang or a sanitizer, cross builds and clang-tidy go without, and so notice a missing #include. A compiler
# cache cannot store what was compiled with a precompiled header.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU
   AND NOT (STARLING_SANITIZER OR CMAKE_CROSSCOMPILING OR CMAKE_CXX_COMPILER_LAUNCHER))
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CMakeFiles/empty.cpp CONTENT "")
  foreach(usage hot cold)
    add_library(${usage}_headers OBJECT ${PROJECT_BINARY_DIR}/CMakeFiles/empty.cpp)
    set_target_properties(${usage}_headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(${usage}_headers PRIVATE starling_options)
    target_compile_options(${usage}_headers PRIVATE ${${usage}_options})
    target_precompile_headers(${usage}_headers PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.hxx)
  endforeach()
endif()

# starling_optimize(TARGET hot|cold) gives a target those options, and the precompiled header that matches them.
function(starling_optimize target usage)
  target_compile_options(${target} PRIVATE ${${usage}_options})
  if(TARGET ${usage}_headers)
    target_precompile_headers(${target} REUSE_FROM ${usage}_headers)
    cmake_language(EVAL CODE "cmake_language(DEFER CALL starling_skip_precompiled_header ${target})")
  endif()
endfunction()

# The precompiled header does not suit a source with options of its own. This runs at the end of the target's folder.
function(starling_skip_precompiled_header target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    if(options)
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

# Compiles a target's sources as one translation unit. That parses each header once, and lets the compiler inline calls
# between the files. A source with options or definitions of its own is still compiled separately.
function(starling_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # GCC treats every included source as a header, where a member of a type in an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# starling_layer(NAME [COLD] [SOURCES...] [FOLDERS NAMES...] [EXCEPT SOURCES...] [USES LAYERS...])
#
# Makes the archive starling_NAME as a unity build. Unless the sources are listed, they are all the .cpp files in and
# below the current folder, other than those after EXCEPT. FOLDERS names folders of src/ to take them from instead, in
# that order, for layers that call one another on a fast path. starling_FOLDER is then an alias of the archive.
function(starling_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer COLD "" "FOLDERS;EXCEPT;USES")
  set(sources ${layer_UNPARSED_ARGUMENTS})
  if(NOT sources)
    set(folders ${CMAKE_CURRENT_SOURCE_DIR})
    if(layer_FOLDERS)
      list(TRANSFORM layer_FOLDERS PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE folders)
    endif()
    foreach(folder IN LISTS folders)
      file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
      list(APPEND sources ${found})
    endforeach()
    list(REMOVE_ITEM sources ${layer_EXCEPT})
  endif()

  add_library(starling_${name} STATIC ${sources})
  list(TRANSFORM layer_USES PREPEND starling_)
  target_link_libraries(starling_${name} PUBLIC starling_options ${layer_USES})
  # An archive need not wait for the archives that it uses, so make can compile all the layers in parallel.
  set_target_properties(starling_${name} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
  starling_unity_build(starling_${name})
  if(layer_COLD)
    starling_optimize(starling_${name} cold)
  else()
    starling_optimize(starling_${name} hot)
  endif()

  list(REMOVE_ITEM layer_FOLDERS ${name})
  foreach(folder IN LISTS layer_FOLDERS)
    add_library(starling_${folder} ALIAS starling_${name})
  endforeach()
endfunction()
