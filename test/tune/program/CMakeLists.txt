# A user's project, with the table given by -DTABLE=FILE in a library of its own.
cmake_minimum_required(VERSION 4.4)
project(tuned_program LANGUAGES CXX)
if(CK_BACKEND STREQUAL "cuda")
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  enable_language(CUDA)
endif()
add_subdirectory(../../.. ckgemm)

add_library(kernels STATIC)
target_link_libraries(kernels PUBLIC ckgemm::ckgemm)
ck_use_tuning_table(kernels ${TABLE})

ck_kernel_sources(main.cpp)
add_executable(program main.cpp)
target_link_libraries(program PRIVATE kernels)
