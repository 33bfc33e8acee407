find_package(rapidcheck REQUIRED)

set(laws lane_maps_test.cpp layering_test.cpp layout_laws_test.cpp)
set(results huge_tensors_test.cpp instances_test.cpp known_faults_test.cpp properties_test.cpp)
set(own_kernels api_test.cpp configs_test.cpp)
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  list(APPEND results emulated_chips_test.cpp)
  list(APPEND own_kernels checks_can_fail_test.cpp)

  add_test(NAME IllegalConfig.FailsWithOneSentence COMMAND ${CMAKE_COMMAND}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DINCLUDE=${PROJECT_SOURCE_DIR}/include
    "-DBOOST=${Boost_INCLUDE_DIRS}" -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/illegal_configs.cpp.in
    -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_errors.cmake)
endif()

add_library(ck_kernel_test_support STATIC support.cpp)
target_link_libraries(ck_kernel_test_support PUBLIC ck_selftest GTest::gtest)

# The time goes into the libraries, so optimising the tests would only slow the build. Tests with
# kernels of their own link apart, or their copy of the emulator would replace the optimised one.
set_source_files_properties(support.cpp ${laws} ${results} PROPERTIES COMPILE_OPTIONS -O0)
ck_add_test(test_kernels SOURCES ${laws} ${results} LIBRARIES ck_kernel_test_support rapidcheck)

if(CK_ACTIVE_BACKEND STREQUAL "hip" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(STATUS "ckgemm: no test_kernel_api, as this compiler's device pass crashes on GoogleTest")
  return()
endif()
ck_kernel_sources(${own_kernels})
ck_add_test(test_kernel_api SOURCES ${own_kernels} LIBRARIES ck_kernel_test_support)
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  target_compile_options(test_kernel_api PRIVATE -O1)
endif()
