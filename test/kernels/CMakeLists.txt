find_package(rapidcheck REQUIRED)

set(laws lane_maps_test.cpp layering_test.cpp layout_laws_test.cpp main_loop_test.cpp)
set(results batch_invariant_test.cpp float8_test.cpp fusion_test.cpp groups_test.cpp
  huge_tensors_test.cpp instances_test.cpp int8_test.cpp known_faults_test.cpp precision_test.cpp
  properties_test.cpp quantised_test.cpp split_test.cpp unaligned_test.cpp)
set(own_kernels api_test.cpp block_test.cpp configs_test.cpp fused_api_test.cpp scratch_test.cpp)
list(APPEND own_kernels experts_test.cpp quantize_test.cpp quantized_output_test.cpp)
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  list(APPEND results emulated_chips_test.cpp)
  list(APPEND own_kernels checks_can_fail_test.cpp concepts_test.cpp)

  ck_expect_errors(IllegalConfig.FailsWithOneSentence illegal_configs.cpp.in)
  ck_expect_errors(IllegalView.FailsWithOneSentence illegal_views.cpp.in)

  foreach(backend HIP CUDA)
    add_test(NAME UnmarkedSource.NamesTheCure_${backend} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20
      -fsyntax-only -Wfatal-errors -DCK_BACKEND_${backend} -I${PROJECT_SOURCE_DIR}/include
      -I${PROJECT_SOURCE_DIR}/include/ck/arch/emu/shim -x c++ ${PROJECT_SOURCE_DIR}/include/ck/gemm.hpp)
    set_tests_properties(UnmarkedSource.NamesTheCure_${backend} PROPERTIES
      PASS_REGULAR_EXPRESSION "name it in ck_kernel_sources")
  endforeach()
  set_tests_properties(UnmarkedSource.NamesTheCure_CUDA PROPERTIES
    SKIP_REGULAR_EXPRESSION "cuda_fp16.h.*(No such file|not found)") # Without the CUDA toolkit.

  find_program(CK_TEST_SCANNER clang-scan-deps-22)
  if(CK_TEST_CLANG AND CK_TEST_SCANNER)
    set(compile ${CK_TEST_CLANG} -std=c++20 -DCK_BACKEND_HIP -I${PROJECT_SOURCE_DIR}/include
      -I${PROJECT_SOURCE_DIR}/include/ck/arch/emu/shim -c ${PROJECT_SOURCE_DIR}/test/chips/one_call.cpp)
    add_test(NAME UnmarkedSource.StopsClangAtOnce COMMAND ${compile})
    set_tests_properties(UnmarkedSource.StopsClangAtOnce PROPERTIES
      PASS_REGULAR_EXPRESSION "name it in ck_kernel_sources.*\n1 error generated")
    add_test(NAME UnmarkedSource.PassesTheScanForModules
      COMMAND ${CK_TEST_SCANNER} -format=p1689 -- ${compile})
  endif()
endif()

# These examples check their own results. Each runtime has its own words for a missing GPU.
foreach(name bert_feed_forward chained_products client_gemm custom_epilogue expert_layer
             quantised_feed_forward routed_experts)
  add_test(NAME Example.${name} COMMAND example_${name})
  set_tests_properties(Example.${name} PROPERTIES
    ENVIRONMENT "CK_EMU_CHECK=1;${CK_TEST_CACHE}"
    SKIP_REGULAR_EXPRESSION "GPU was found;driver version is insufficient;hipErrorInvalidDevice")
endforeach()

add_library(ck_kernel_test_support STATIC support.cpp)
target_link_libraries(ck_kernel_test_support PUBLIC ck_profiler GTest::gtest)
target_compile_definitions(ck_kernel_test_support PRIVATE CK_TEST_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")

# The time goes into the libraries, so optimising the tests would only slow the build. Tests with
# kernels of their own link apart, or their copy of the emulator would replace the optimised one.
ck_add_test(test_kernels SOURCES ${laws} ${results} LIBRARIES ck_kernel_test_support rapidcheck)
ck_link_kernels(test_kernels)
target_compile_options(ck_kernel_test_support PRIVATE -O0)
target_compile_options(test_kernels PRIVATE -O0)

if(CK_ACTIVE_BACKEND STREQUAL "hip" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(STATUS "ckgemm: no test_kernel_api, as this compiler's device pass crashes on GoogleTest")
  return()
endif()
ck_kernel_sources(${own_kernels})
ck_add_test(test_kernel_api SOURCES ${own_kernels} LIBRARIES ck_kernel_test_support)
ck_link_kernels(test_kernel_api)
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  target_compile_options(test_kernel_api PRIVATE -O1)
endif()

# Each signature of these compiles kernels for every chip, so in the emulator they keep to a few.
ck_kernel_sources(checkpoints_test.cpp pointers_test.cpp quantised_views_test.cpp)
ck_add_test(test_pointers SOURCES pointers_test.cpp)
ck_add_test(test_quantised_views SOURCES checkpoints_test.cpp quantised_views_test.cpp)
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  target_compile_options(test_pointers PRIVATE -O0 -UCK_GPU_TARGETS
    "-DCK_GPU_TARGETS=\"gfx950 gfx1201 gfx1030\"")
  target_compile_options(test_quantised_views PRIVATE -O0 -UCK_GPU_TARGETS)
  ck_add_test(test_quantised_loops SOURCES quantised_loops_test.cpp)
  target_compile_options(test_quantised_loops PRIVATE -O0 -UCK_GPU_TARGETS -DCK_EMU_INTERLEAVES
    "-DCK_GPU_TARGETS=\"gfx942 gfx950 gfx1201\"")
endif()
