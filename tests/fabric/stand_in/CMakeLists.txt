find_library(LIBFABRIC_LIBRARY NAMES libfabric.so.1 fabric REQUIRED)

add_library(fabric_stand_in SHARED atomics.cpp domain.cpp endpoint.cpp offers.cpp provider.cpp region.cpp responder.cpp
                                   wire.cpp)
starling_unity_build(fabric_stand_in)
set_target_properties(fabric_stand_in PROPERTIES OUTPUT_NAME fabric SUFFIX .so.1
                                                 LIBRARY_OUTPUT_DIRECTORY ${fabric_stand_in_folder})
target_include_directories(fabric_stand_in SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIR})
target_compile_definitions(fabric_stand_in PRIVATE REAL_LIBFABRIC="${LIBFABRIC_LIBRARY}")
target_compile_options(fabric_stand_in PRIVATE -fvisibility=hidden -fvisibility-inlines-hidden)
# The real library's calls to its own functions must not reach the stand-in's, so nothing may link with this one.
target_link_libraries(fabric_stand_in PRIVATE ${CMAKE_DL_LIBS})
