# Tests of GPU buffers. They run on a stand-in for the CUDA driver, which a test selects by having this list in its
# ENVIRONMENT. Without the list, the same programs use the machine's own driver.
set(stand_in_folder ${CMAKE_CURRENT_BINARY_DIR}/stand_in/lib)
set(stand_in_driver LD_LIBRARY_PATH=${stand_in_folder})
add_subdirectory(stand_in)

file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(REMOVE_ITEM lists stand_in/CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
