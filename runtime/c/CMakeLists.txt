# The C API, over the runtime.

add_library(ck_c_calls OBJECT blas.cpp errors.cpp general.cpp layers.cpp library.cpp matrices.cpp
  product.cpp)
ck_compile_in_batches(ck_c_calls)
target_include_directories(ck_c_calls PRIVATE include)
target_compile_definitions(ck_c_calls PRIVATE CK_VERSION="${PROJECT_VERSION}")
target_link_libraries(ck_c_calls PRIVATE ck_runtime)

# As with ckProfiler, the two libraries differ only in their built-in kernels.
add_library(ck_c SHARED)
add_library(ckgemm::c ALIAS ck_c)
add_library(ck_packaged_c SHARED EXCLUDE_FROM_ALL)
set_target_properties(ck_packaged_c PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/package)
foreach(library ck_c ck_packaged_c)
  target_include_directories(${library} INTERFACE include)
  target_link_libraries(${library} PRIVATE ck_c_calls)
  target_link_options(${library} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:-z,nodelete) # The kernels that it has loaded, and the emulator's threads, stay for good.
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ckgemm
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endforeach()
ck_link_kernels(ck_c)
ck_link_kernels(ck_packaged_c package)
