find_package(Threads REQUIRED)
include(toolchain.cmake)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # For libckgemm, and for clients' shared libraries.

set(generated ${CMAKE_CURRENT_BINARY_DIR}/headers.cpp ${CMAKE_CURRENT_BINARY_DIR}/toolchain.cpp)

# The runtime needs built-in kernels too: see ck_link_kernels().
add_library(ck_runtime STATIC cache.cpp compiler.cpp files.cpp key.cpp progress.cpp runtime.cpp
  sources.cpp ${generated})
ck_compile_in_batches(ck_runtime)
set_source_files_properties(${generated} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(ck_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ck_runtime PUBLIC ckgemm Threads::Threads ${CMAKE_DL_LIBS})
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  target_link_options(ck_runtime INTERFACE -rdynamic) # The cache's kernels share the emulator.
endif()

# Every source file parses the headers again, once for each chip, so there are only as many parts
# as the cores can use.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(last_part 3)
if(cores GREATER 4)
  set(last_part 11)
endif()
math(EXPR parts "${last_part} + 1")

foreach(part RANGE ${last_part})
  configure_file(part.cpp.in part_${part}.cpp @ONLY)
  list(APPEND part_sources ${CMAKE_CURRENT_BINARY_DIR}/part_${part}.cpp)
endforeach()
ck_kernel_sources(${part_sources})
list(POP_FRONT part_sources first_source)

add_library(ck_first_part OBJECT EXCLUDE_FROM_ALL ${first_source})
add_library(ck_other_parts OBJECT EXCLUDE_FROM_ALL ${part_sources})
add_library(ck_few_kernels STATIC EXCLUDE_FROM_ALL built_in.cpp $<TARGET_OBJECTS:ck_first_part>)
add_library(ck_package_kernels STATIC EXCLUDE_FROM_ALL built_in.cpp
  $<TARGET_OBJECTS:ck_first_part> $<TARGET_OBJECTS:ck_other_parts>)
add_library(ck_no_kernels STATIC EXCLUDE_FROM_ALL built_in.cpp)
target_compile_definitions(ck_no_kernels PRIVATE CK_LINKED_PARTS=0)
target_compile_definitions(ck_few_kernels PRIVATE CK_LINKED_PARTS=1)
target_compile_definitions(ck_package_kernels PRIVATE CK_LINKED_PARTS=${parts})
foreach(target ck_first_part ck_other_parts ck_no_kernels ck_few_kernels ck_package_kernels)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE CK_KERNEL_PARTS=${parts})
  target_link_libraries(${target} PRIVATE ckgemm)
  target_compile_options(${target} PRIVATE ${CK_EMULATED_KERNEL_FLAGS})
endforeach()

# ck_link_kernels(program [few|package]). By default a program gets those that CK_BUILT_IN_KERNELS
# names, or else the few, or the package's if the tests have those compiled anyway.
function(ck_link_kernels program)
  set(which few)
  if(CK_BUILD_TESTS)
    set(which package)
  endif()
  list(APPEND which ${CK_BUILT_IN_KERNELS} ${ARGN})
  list(GET which -1 which)
  if(NOT TARGET ck_${which}_kernels)
    message(FATAL_ERROR "CK_BUILT_IN_KERNELS is '${which}', but must be no, few or package")
  endif()
  # The runtime calls into this archive, so it must be read whatever its place in the link line.
  target_link_libraries(${program} PRIVATE ck_runtime
    $<LINK_LIBRARY:WHOLE_ARCHIVE,ck_${which}_kernels>)
endfunction()

add_subdirectory(c)
add_subdirectory(client)
