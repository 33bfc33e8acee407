find_package(GTest REQUIRED)
include(GoogleTest)

# Keeps tests out of the user's cache of kernels.
set(CK_TEST_CACHE CK_CACHE=${PROJECT_BINARY_DIR}/test/cache)

# What ctest puts before a program, for the tests that start others.
set(CK_TEST_LAUNCHER ${CMAKE_TEST_LAUNCHER} ${CMAKE_CROSSCOMPILING_EMULATOR})

# Registers the tests of a program that match a filter, to run with one NAME=VALUE set.
function(ck_discover_tests program filter variable)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER ${filter}
    PROPERTIES ENVIRONMENT ${variable})
endfunction()

# ck_add_test(name SOURCES ... LIBRARIES ... [UNREGISTERED]). Tests that read reference files from
# beside the checkout find them under CK_SHARED_DIR, and skip where they are absent.
function(ck_add_test name)
  cmake_parse_arguments(arg UNREGISTERED "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ckgemm GTest::gtest_main ${arg_LIBRARIES})
  target_compile_definitions(${name} PRIVATE
    CK_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CK_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
  if(arg_SOURCES MATCHES ";")
    ck_compile_in_batches(${name})
  endif()
  if(NOT arg_UNREGISTERED)
    ck_discover_tests(${name} * ${CK_TEST_CACHE})
  endif()
endfunction()

# For the tests that run a compiler themselves.
find_program(CK_TEST_CLANG NAMES clang++-22 amdclang++ HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  find_package(Boost REQUIRED COMPONENTS context)
  get_target_property(CK_BOOST_INCLUDE_DIR Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
endif()

# For a source that must not compile: see expect_errors.cmake.
function(ck_expect_errors name source)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DSTANDARD=20 ${ARGN}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DINCLUDE=${PROJECT_SOURCE_DIR}/include
    "-DBOOST=${CK_BOOST_INCLUDE_DIR}" -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${source}
    -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_errors.cmake)
endfunction()

add_subdirectory(c)
add_subdirectory(chips)
add_subdirectory(client)
add_subdirectory(examples)
add_subdirectory(kernels)
add_subdirectory(lists)
add_subdirectory(package)
add_subdirectory(profiler)
add_subdirectory(programs)
add_subdirectory(runtime)
add_subdirectory(tune)

add_test(NAME Scripts.InstallOrNameTheirPackages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/packages.sh)
