# Builds the libraries of the Python package, for scikit-build-core. Tensors on the CPU need the
# emulator's, and those on a GPU its back end's, so the project is built once for each.
cmake_minimum_required(VERSION 4.4)
project(ckgemm_wheel LANGUAGES NONE)
include(CheckLanguage)
include(ExternalProject)

# pip cannot install these, so one error names all that are missing.
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
else()
  set(missing " g++")
endif()
set(headers boost/context/fiber.hpp CLI/CLI.hpp fmt/format.h nlohmann/json.hpp openblas_config.h
  sqlite3.h yaml.h)
set(packages libboost-context-dev libcli11-dev libfmt-dev nlohmann-json3-dev libopenblas-dev
  libsqlite3-dev libyaml-dev)
foreach(header package IN ZIP_LISTS headers packages)
  find_path(folder_of_${package} ${header} PATH_SUFFIXES openblas)
  if(NOT folder_of_${package})
    string(APPEND missing " ${package}")
  endif()
endforeach()
find_library(boost_context boost_context) # Debian has its header in another package.
if(NOT boost_context AND NOT missing MATCHES "boost")
  string(APPEND missing " libboost-context-dev")
endif()
if(missing)
  message(FATAL_ERROR "ckgemm needs packages that are missing. On Debian or Ubuntu, run:\n"
    "  sudo apt install${missing}")
endif()

set(CK_BACKEND "$ENV{CK_BACKEND}" CACHE STRING "For GPU tensors: auto, hip, cuda, or emu for none")
set(GPU_TARGETS "$ENV{GPU_TARGETS}" CACHE STRING "The chips to build for, such as gfx90a;gfx942")

# A wheel is often built where there is no GPU, so an installed ROCm counts too.
find_program(rocm_compiler NAMES hipcc amdclang++ HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin
  NO_DEFAULT_PATH)
if(CK_BACKEND AND NOT CK_BACKEND STREQUAL "auto")
  set(backend ${CK_BACKEND})
elseif(rocm_compiler OR EXISTS /dev/kfd)
  set(backend hip)
elseif(EXISTS /dev/nvidiactl)
  set(backend cuda)
else()
  set(backend emu)
endif()

# Python's build tools name the compiler that Python was built with. That is seldom one for AMD's
# kernels, and may be too old for the emulator.
set(cuda_compiler ${CMAKE_CXX_COMPILER})
set(hip_compiler "") # The project then finds ROCm's.
if(CMAKE_CXX_COMPILER MATCHES "(hipcc|amdclang)[^/]*$")
  set(hip_compiler ${CMAKE_CXX_COMPILER})
endif()

function(builds_the_emulator result compiler)
  execute_process(COMMAND ${compiler} -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
  execute_process(COMMAND ${compiler} --version OUTPUT_VARIABLE name ERROR_QUIET)
  if(compiler MATCHES "hipcc[^/]*$"
     OR NOT (version VERSION_GREATER_EQUAL 16 OR (name MATCHES "clang" AND version VERSION_GREATER_EQUAL 15)))
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(emu_compiler NAMES ${CMAKE_CXX_COMPILER} c++ g++-16 amdclang++ clang++
  HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin VALIDATOR builds_the_emulator)
if(NOT emu_compiler AND backend STREQUAL "cuda")
  set(emu_compiler ${cuda_compiler}) # nvcc may take no GCC as new as 16.
elseif(NOT emu_compiler)
  message(FATAL_ERROR "ckgemm needs GCC 16, clang 15 or a later one: install it, or name it in CXX")
endif()

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)

function(add_part folder backend chips has_profiler)
  set(build ${PROJECT_BINARY_DIR}/${folder})
  set(targets ck_c)
  if(has_profiler)
    list(APPEND targets ckProfiler)
    install(PROGRAMS ${build}/bin/ckProfiler DESTINATION ckgemm/${folder}/bin)
  endif()
  set(compiler CXX=unset:)
  if(${backend}_compiler)
    set(compiler CXX=set:${${backend}_compiler})
  endif()
  string(REPLACE ";" "," chips "${chips}")
  ExternalProject_Add(${folder} SOURCE_DIR ${PROJECT_SOURCE_DIR}/.. BINARY_DIR ${build}
    CONFIGURE_ENVIRONMENT_MODIFICATION ${compiler}
    CMAKE_ARGS -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCK_FOR_WHEEL=ON
      -DCK_BUILT_IN_KERNELS=no -DCK_BUILD_TESTS=OFF -DCK_BACKEND=${backend} -DGPU_TARGETS=${chips}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --parallel ${cores} --target ${targets}
    INSTALL_COMMAND ${CMAKE_COMMAND} -E copy lib/libckgemm.so libckgemm.so # A wheel holds no links.
    BUILD_ALWAYS ON USES_TERMINAL_CONFIGURE ON USES_TERMINAL_BUILD ON)
  install(PROGRAMS ${build}/libckgemm.so DESTINATION ckgemm/${folder}/lib)
endfunction()

# The emulator compiles for one chip at a time, so it may as well know one of each family.
set(families gfx942 gfx908 gfx90a gfx950 gfx1030 gfx1100 gfx1201 gfx1010 gfx906 gfx1250)
if(backend STREQUAL "emu")
  if(NOT GPU_TARGETS)
    set(GPU_TARGETS ${families})
  endif()
  add_part(emu emu "${GPU_TARGETS}" ON)
else()
  add_part(gpu ${backend} "${GPU_TARGETS}" ON)
  add_part(emu emu "${families}" OFF)
endif()
