# How Starling's own code is compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${STARLING_WERROR}>:-Werror>)

# A sanitizer has to intercept the C++ run time, which is otherwise linked in and hidden.
if(STARLING_SANITIZER STREQUAL thread)
  set(sanitizer -fsanitize=thread)
  # GCC warns that ThreadSanitizer ignores fences. That can only make it report more.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
elseif(STARLING_SANITIZER MATCHES "^(address|fuzzer)$")
  set(sanitizer -fsanitize=address,undefined $<$<STREQUAL:${STARLING_SANITIZER},fuzzer>:-fsanitize=fuzzer-no-link>)
  add_compile_options(-fno-sanitize-recover=all -fno-omit-frame-pointer)
  # GCC defines the first itself. The second finds an index that is out of range but lands in other valid memory.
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

# In a long text, GCC's usual allowance for inlining runs out before even the smallest functions are done (stream-8B).
set(inline_in_long_text $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)

# Compiles a target's sources as one text. Most of the time goes in reading the same headers for each, and a call from one
# file to the next can then be inlined. A source that has options of its own stays apart.
function(starling_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # GCC takes what is included for a header, in which a private type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_compile_options(${target} PRIVATE ${inline_in_long_text})
endfunction()

# starling_layer(NAME SOURCES... [USES LAYERS...]) makes the archive starling_NAME from one folder of src/.
function(starling_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  list(TRANSFORM layer_USES PREPEND starling_)
  add_library(starling_${name} STATIC ${layer_UNPARSED_ARGUMENTS})
  set_target_properties(starling_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(starling_${name} PUBLIC starling_options ${layer_USES})
endfunction()
