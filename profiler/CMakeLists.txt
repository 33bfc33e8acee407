find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED) # Linked: clang 22 rejects the header-only form of fmt 8, 10 and 11.0.
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_path(CBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas REQUIRED)

add_library(ck_operations STATIC operation.cpp problem.cpp)
target_include_directories(ck_operations PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ck_operations PUBLIC ckgemm fmt::fmt)

add_subdirectory(lists)
add_subdirectory(selftest)

# Inputs, the reference, checking and timing: what the tests and the examples share with ckProfiler.
add_library(ck_harness STATIC
  harness/device_memory.cpp harness/expected.cpp harness/extents.cpp harness/fill.cpp
  harness/fixture.cpp harness/numbers.cpp harness/reference.cpp harness/sample.cpp
  harness/timer.cpp harness/values.cpp)
target_include_directories(ck_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(ck_harness SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR})
target_link_libraries(ck_harness PUBLIC ckgemm Threads::Threads PRIVATE BLAS::BLAS fmt::fmt)

# All of ckProfiler that needs no kernels.
add_library(ck_profile STATIC
  candidates.cpp failure.cpp files.cpp json.cpp operation_output.cpp overrides.cpp profile.cpp
  shard.cpp text.cpp)
target_link_libraries(ck_profile PUBLIC ck_harness ck_operations
                                 PRIVATE nlohmann_json::nlohmann_json)

add_library(ck_named_lists STATIC named_lists.cpp)
target_link_libraries(ck_named_lists PUBLIC ck_lists ck_profile)

add_subdirectory(peers)
add_subdirectory(results)
add_subdirectory(tune)

add_executable(ckProfiler commands.cpp explain.cpp main.cpp)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS CK_VERSION="${PROJECT_VERSION}")
target_link_libraries(ckProfiler PRIVATE ck_instances ck_named_lists ck_peers ck_results
                                         ck_selftest ck_tune CLI11::CLI11)

# Parsing and printing take no time to run, but would take most of the time to compile.
set_source_files_properties(
  candidates.cpp commands.cpp failure.cpp files.cpp json.cpp main.cpp named_lists.cpp shard.cpp
  text.cpp PROPERTIES COMPILE_OPTIONS -O0)
