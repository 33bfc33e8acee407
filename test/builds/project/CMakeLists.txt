# A user's HIP project, in each of the forms that check.sh tries. It sets no variable of ckgemm's.
#   FROM     find_package, add_subdirectory or FetchContent
#   KERNELS  language or late_language: CMake's HIP language, enabled before or after ckgemm is found
#            marked: a .cpp file in ck_kernel_sources(); own_flags: one that the project makes HIP
#            hip_package: one that the target hip::device makes HIP
cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES CXX)
cmake_path(SET source NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)

if(KERNELS STREQUAL "language")
  enable_language(HIP)
elseif(KERNELS STREQUAL "hip_package")
  find_package(hip REQUIRED)
endif()

if(FROM STREQUAL "find_package")
  find_package(ckgemm REQUIRED)
elseif(FROM STREQUAL "add_subdirectory")
  add_subdirectory(${source} ckgemm)
else()
  include(FetchContent)
  FetchContent_Declare(ckgemm SOURCE_DIR ${source})
  FetchContent_MakeAvailable(ckgemm)
endif()

if(KERNELS STREQUAL "late_language")
  enable_language(HIP)
endif()

if(KERNELS MATCHES "language")
  configure_file(kernels.cpp kernels.hip COPYONLY)
  set(kernels ${PROJECT_BINARY_DIR}/kernels.hip)
else()
  set(kernels kernels.cpp)
endif()
if(KERNELS STREQUAL "marked")
  ck_kernel_sources(kernels.cpp)
elseif(KERNELS STREQUAL "own_flags")
  set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS "-xhip;--offload-arch=${CHIP}")
endif()

add_library(kernels STATIC ${kernels})
target_link_libraries(kernels PUBLIC ckgemm::ckgemm)
if(KERNELS STREQUAL "hip_package")
  target_link_libraries(kernels PRIVATE hip::device)
endif()

if(NOT OUTER STREQUAL "CXX") # Or else ../outer has the program.
  add_executable(program main.cpp)
  set_target_properties(program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  target_link_libraries(program PRIVATE kernels)
endif()
