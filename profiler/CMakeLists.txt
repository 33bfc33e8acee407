find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED) # Linked: clang 22 rejects the header-only form of fmt 8, 10 and 11.0.
find_package(Git QUIET)
find_package(nlohmann_json REQUIRED)
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_path(CBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas REQUIRED)
find_path(CK_SQLITE_INCLUDE_DIR sqlite3.h REQUIRED)
# These are static if they can be, so that the program can be copied to a GPU host that lacks them.
find_library(CK_SQLITE_LIBRARY NAMES libsqlite3.a sqlite3 REQUIRED)
find_library(CK_LIBYAML NAMES libyaml.a yaml REQUIRED)

set(entries "")
foreach(name onnx bert zgemm permute)
  file(READ lists/data/${name}.csv text)
  string(APPEND entries "{\"${name}\", R\"csv(${text})csv\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lists/data/${name}.csv)
endforeach()
file(CONFIGURE OUTPUT built_in_lists.inc CONTENT "@entries@" @ONLY)

set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(CK_ACTIVE_BACKEND STREQUAL "cuda")
  set(compiler "nvcc ${CMAKE_CUDA_COMPILER_VERSION}, ${compiler}")
endif()
set(build_info ${CMAKE_CURRENT_BINARY_DIR}/build_info.cpp)
add_custom_target(ck_build_info BYPRODUCTS ${build_info} VERBATIM
  COMMAND ${CMAKE_COMMAND} -Dgit=${GIT_EXECUTABLE} -Dsource=${PROJECT_SOURCE_DIR}
          -Dversion=${PROJECT_VERSION} -Dcompiler=${compiler} -Doutput=${build_info}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/results/build_info.cmake)

# The loops over elements, the lines of a log and configs, which are worth optimising.
add_library(ck_profiler_loops OBJECT
  support/parallel.cpp lists/commands.cpp lists/fields.cpp lists/log.cpp lists/text.cpp
  verify/fixture.cpp verify/numbers.cpp verify/operands.cpp verify/reference.cpp
  model/prediction.cpp time/candidates.cpp selftest/plain_loops.cpp selftest/trial.cpp
  selftest/formats.cpp tune/search.cpp tune/space.cpp)
target_include_directories(ck_profiler_loops PUBLIC .)
target_include_directories(ck_profiler_loops SYSTEM PUBLIC ${CK_SQLITE_INCLUDE_DIR} ${CBLAS_INCLUDE_DIR})
target_link_libraries(ck_profiler_loops PUBLIC ck_runtime Boost::headers fmt::fmt)

# The profiler's only kernel of its own.
ck_kernel_sources(time/relu.cpp)
add_library(ck_profiler_relu OBJECT time/relu.cpp)
target_include_directories(ck_profiler_relu PRIVATE .)
target_link_libraries(ck_profiler_relu PRIVATE ckgemm)

# All of ckProfiler but main(). The rest of it would take far longer to optimise than it runs.
add_library(ck_profiler STATIC
  support/files.cpp problem/problem.cpp problem/scaling.cpp problem/text.cpp
  lists/broad.cpp lists/gemm_problem.cpp lists/lists.cpp lists/operation.cpp lists/scales.cpp
  lists/tensile.cpp lists/yaml.cpp verify/device.cpp peers/peer.cpp
  time/default_call.cpp time/profile.cpp time/timer.cpp $<TARGET_OBJECTS:ck_profiler_relu>
  results/database.cpp results/page.cpp results/text.cpp results/versus.cpp ${build_info}
  selftest/cases.cpp selftest/draws.cpp selftest/selftest.cpp
  tune/race.cpp tune/row.cpp tune/row_reader.cpp tune/table.cpp tune/table_reader.cpp tune/tasks.cpp
  tune/tune.cpp tune/words.cpp
  commands/command_line.cpp commands/kernels.cpp commands/operation_output.cpp commands/run.cpp
  commands/explain.cpp commands/predict.cpp commands/stored.cpp commands/versus.cpp)
add_dependencies(ck_profiler ck_build_info)
ck_compile_in_batches(ck_profiler ck_profiler_loops)
set_source_files_properties(${build_info} peers/cublas.cpp peers/lt.cpp peers/rocblas.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(ck_profiler PRIVATE -O0)
target_include_directories(ck_profiler PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ck_profiler PUBLIC ck_profiler_loops PRIVATE BLAS::BLAS CLI11::CLI11
  nlohmann_json::nlohmann_json ${CK_LIBYAML} ${CK_SQLITE_LIBRARY} ${CMAKE_DL_LIBS})

# The vendor's libraries, for --peer: on AMD, those that are installed.
function(ck_add_rocm_peer name source macro)
  string(TOLOWER ${name} file)
  string(TOUPPER CK_${name} found)
  find_path(${found}_INCLUDE_DIR ${file}/${file}.h HINTS ${CK_HIP_INCLUDE_DIR})
  find_library(${found}_LIBRARY ${file} HINTS ${CK_HIP_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64)
  if(NOT ${found}_INCLUDE_DIR OR NOT ${found}_LIBRARY)
    message(STATUS "ckgemm: ${name} was not found, so --peer will go without it")
    return()
  endif()
  message(STATUS "ckgemm: --peer times ${name}")
  target_sources(ck_profiler PRIVATE ${source})
  target_compile_definitions(ck_profiler PRIVATE ${macro})
  target_include_directories(ck_profiler SYSTEM PRIVATE ${${found}_INCLUDE_DIR})
  target_link_libraries(ck_profiler PRIVATE ${${found}_LIBRARY})
endfunction()

if(CK_ACTIVE_BACKEND STREQUAL "cuda")
  target_sources(ck_profiler PRIVATE peers/cublas.cpp peers/lt.cpp)
  target_compile_definitions(ck_profiler PRIVATE CK_HAS_BLAS CK_HAS_LT)
  target_link_libraries(ck_profiler PRIVATE CUDA::cublas CUDA::cublasLt)
elseif(CK_ACTIVE_BACKEND STREQUAL "hip")
  ck_add_rocm_peer(hipBLASLt peers/lt.cpp CK_HAS_LT)
  ck_add_rocm_peer(rocBLAS peers/rocblas.cpp CK_HAS_BLAS)
  target_compile_options(ck_profiler PRIVATE -idirafter ${CMAKE_CURRENT_SOURCE_DIR}/peers/last_resort)
endif()

# The two programs differ only in their built-in kernels. They name the optimised objects first, so
# that the linker keeps those copies of the inline functions.
add_library(ck_profiler_main OBJECT main.cpp)
target_compile_options(ck_profiler_main PRIVATE -O0)
target_link_libraries(ck_profiler_main PUBLIC ck_profiler_loops)
add_executable(ckProfiler)
add_executable(ck_packaged_profiler EXCLUDE_FROM_ALL)
set_target_properties(ck_packaged_profiler PROPERTIES
  OUTPUT_NAME ckProfiler RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/package)
foreach(program ckProfiler ck_packaged_profiler)
  target_link_libraries(${program} PRIVATE ck_profiler_loops ck_profiler_main ck_profiler)
endforeach()
ck_link_kernels(ckProfiler)
ck_link_kernels(ck_packaged_profiler package)
