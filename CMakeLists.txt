cmake_minimum_required(VERSION 4.4)
cmake_policy(SET CMP0167 OLD) # For the tools, as in cmake/backend.cmake.

# The tools need ROCm's compiler for AMD GPUs, and it is often not on the PATH.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR
   AND NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX} AND NOT CK_BACKEND MATCHES "emu|cuda"
   AND (CK_BACKEND STREQUAL "hip" OR CMAKE_HIP_ARCHITECTURES OR EXISTS /dev/kfd))
  find_program(CK_ROCM_COMPILER NAMES hipcc amdclang++ NAMES_PER_DIR
               HINTS ENV ROCM_PATH ${ROCM_PATH} /opt/rocm PATH_SUFFIXES bin)
  if(CK_ROCM_COMPILER)
    set(CMAKE_CXX_COMPILER ${CK_ROCM_COMPILER} CACHE FILEPATH "The C++ compiler")
  endif()
endif()
project(ckgemm VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "GEMM kernels for AMD GPUs")

option(CK_BUILD_TOOLS "Build ckProfiler, the C and client APIs, and the examples" ${PROJECT_IS_TOP_LEVEL})
option(CK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CK_UNITY_BUILD "Compile the tools' and tests' sources in batches" ON)
option(CK_FOR_WHEEL "Build a part of the Python package: see python/CMakeLists.txt" OFF)
set(CK_BUILT_IN_KERNELS "" CACHE STRING "no, few or package: see ck_link_kernels()")
mark_as_advanced(CK_FOR_WHEEL CK_BUILT_IN_KERNELS)
if(PROJECT_IS_TOP_LEVEL)
  set(CK_BACKEND auto CACHE STRING "auto, hip, emu or cuda")
  set_property(CACHE CK_BACKEND PROPERTY STRINGS auto hip emu cuda)
  set(GPU_TARGETS "" CACHE STRING "The chips to build for, such as gfx90a;gfx942")
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()

include(cmake/backend.cmake)
include(cmake/tuning.cmake)

# To install the headers alone takes no back end, and so none of a back end's packages.
if(CK_BUILD_TOOLS OR CK_BUILD_TESTS OR NOT PROJECT_IS_TOP_LEVEL)
  add_library(ckgemm INTERFACE)
  add_library(ckgemm::ckgemm ALIAS ckgemm)
  ck_define_library(ckgemm ${PROJECT_SOURCE_DIR}/include "" "")
  ck_enable_kernel_language()
endif()

# Most of a source file's time goes into the same headers and templates as its neighbours'. So
# sources are compiled in batches, within which even private names must differ.
function(ck_compile_in_batches)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${CK_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 12)
endfunction()

if(CK_BUILD_TOOLS OR CK_BUILD_TESTS)
  ck_settle_backend(FOR_TOOLS)
  set(CMAKE_C_STANDARD 23)
  set(CMAKE_CXX_STANDARD 23)
  set(CMAKE_CUDA_STANDARD 20) # nvcc has no later one before CUDA 13.3.
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  if(CK_ACTIVE_BACKEND STREQUAL "emu")
    # Emulated kernels compile a quarter faster with these than with -O2, and run nearly as fast.
    if(CMAKE_BUILD_TYPE STREQUAL "Release")
      set(CK_EMULATED_KERNEL_FLAGS -O1 -ftree-vectorize)
    endif()
    # The emulator rounds as a GPU does, with fused multiply-adds, which are slow as library calls.
    if(NOT CK_FOR_WHEEL)
      add_compile_options(-march=native)
    endif()
  elseif(CMAKE_CXX_COMPILER MATCHES "hipcc[^/]*$")
    add_compile_options(-xc++ -Wno-unused-command-line-argument) # It takes every file for HIP.
  endif()
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
  if(CMAKE_CXX_FLAGS MATCHES "fast-math|finite-math|-Ofast")
    # The verifier finds unwritten elements by their NaNs.
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-fast-math>)
    add_link_options($<$<LINK_LANGUAGE:CXX>:-fno-fast-math>)
  endif()
  add_subdirectory(runtime)
  add_subdirectory(profiler)
  add_subdirectory(examples)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(CK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
