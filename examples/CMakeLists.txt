# A copy of this folder is a project of its own, against an installed ckgemm:
#
#   cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=/opt/ckgemm && cmake --build build
if(NOT TARGET ckgemm::ckgemm)
  cmake_minimum_required(VERSION 4.4)
  project(ckgemm_examples LANGUAGES CXX)
  find_package(ckgemm REQUIRED)
  find_package(composable_kernel QUIET COMPONENTS device_gemm_operations)
endif()

add_library(ck_example_support STATIC support.cpp)
target_include_directories(ck_example_support PUBLIC .)
target_link_libraries(ck_example_support PUBLIC ckgemm::ckgemm)

if(CK_ACTIVE_BACKEND STREQUAL "emu")
  # Emulated kernels are slow to compile at -O3.
  add_compile_options("$<$<CONFIG:Release>:-O1;-ftree-vectorize>")
endif()

foreach(name gemm_xdl gemm_xdl_fp16 gemm_dl_fp32 gemm_dl_fp16 gemm_dl_int8 gemm_wmma_fp16)
  ck_kernel_sources(${name}.cpp)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ck_example_support)
endforeach()

foreach(name bert_feed_forward chained_products custom_epilogue expert_layer
             quantised_feed_forward routed_experts)
  ck_kernel_sources(${name}.cpp)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ckgemm::ckgemm)
endforeach()

if(TARGET ck_client) # In ckgemm's own build.
  add_executable(example_client_gemm client_gemm.cpp)
  target_link_libraries(example_client_gemm PRIVATE ck_client)
  ck_link_kernels(example_client_gemm)
  set_target_properties(example_client_gemm PROPERTIES CXX_STANDARD 17)
elseif(composable_kernel_FOUND)
  add_executable(example_client_gemm client_gemm.cpp)
  target_link_libraries(example_client_gemm PRIVATE composable_kernel::device_gemm_operations)
endif()

# The examples of the C API, each only where there is a compiler for its language.
include(CheckLanguage)
set(languages C Fortran)
set(sources gemm_from_c.c gemm_from_fortran.f90)
foreach(language source IN ZIP_LISTS languages sources)
  check_language(${language})
  if(TARGET ckgemm::c AND CMAKE_${language}_COMPILER)
    enable_language(${language})
    cmake_path(GET source STEM name)
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE ckgemm::c)
    # The options that they would inherit are for the C++ compiler.
    set_target_properties(example_${name} PROPERTIES COMPILE_OPTIONS "")
  endif()
endforeach()
