if(CK_ACTIVE_BACKEND STREQUAL "emu")
  # With the chips of the main build, each family is there. Each generic target is too.
  set(chips gfx9-4-generic gfx90c gfx908 gfx90a:xnack- gfx942 gfx1012 gfx1031 gfx1101 gfx1151 gfx1200
    gfx1250 gfx1399 gfx9-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic)
  list(JOIN chips " " chips)
  ck_add_test(test_chips SOURCES chips_test.cpp)
  target_compile_options(test_chips PRIVATE -O0 -UCK_GPU_TARGETS "-DCK_GPU_TARGETS=\"${chips}\"")
endif()

add_library(test_calls OBJECT EXCLUDE_FROM_ALL one_call.cpp scaled_calls.cpp) # For the linters.
target_link_libraries(test_calls PRIVATE ckgemm)

if(NOT CK_ACTIVE_BACKEND STREQUAL "hip")
  return()
endif()

find_path(CK_HIP_INCLUDE_DIR hip/hip_version.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(NOT CK_TEST_CLANG OR NOT CK_HIP_INCLUDE_DIR)
  message(STATUS "ckgemm: no tests of AMD machine code, which need clang and HIP's headers")
  return()
endif()

function(ck_add_machine_code_test name)
  add_test(NAME MachineCode.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/machine_code.sh
                                            ${CK_TEST_CLANG} ${CK_HIP_INCLUDE_DIR} ${name} ${ARGN})
  set_tests_properties(MachineCode.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: ")
endfunction()

ck_add_machine_code_test(table)
ck_add_machine_code_test(unoptimised)
ck_add_machine_code_test(block_lds)
ck_add_machine_code_test(wave64)
ck_add_machine_code_test(gfx803 v_fma_f32)
ck_add_machine_code_test(gfx906 v_dot2_f32_f16)
ck_add_machine_code_test(gfx908 v_mfma_f32_16x16x16f16)
ck_add_machine_code_test(gfx90a v_mfma_f32_16x16x16f16)
ck_add_machine_code_test(gfx942 v_mfma_f32_16x16x16_f16 "buffer_load_dwordx4.* nt")
ck_add_machine_code_test(gfx950 v_mfma_f32_16x16x32_f16 "buffer_load_dwordx4.* nt lds")
ck_add_machine_code_test(gfx1012 v_dot2c?_f32_f16)
ck_add_machine_code_test(gfx1031 v_dot2c?_f32_f16)
ck_add_machine_code_test(gfx1151 v_wmma_f32_16x16x16_f16)
ck_add_machine_code_test(gfx1200 v_wmma_f32_16x16x16_f16)
ck_add_machine_code_test(gfx1250 v_wmma_f32_16x16x32_f16)
ck_add_machine_code_test(gfx9-generic v_fma_f32)
ck_add_machine_code_test(gfx9-4-generic v_mfma_f32_16x16x16_f16)
ck_add_machine_code_test(gfx10-1-generic v_fma_mix_f32)
ck_add_machine_code_test(gfx10-3-generic v_dot2c?_f32_f16)
ck_add_machine_code_test(gfx11-generic v_wmma_f32_16x16x16_f16)
ck_add_machine_code_test(gfx12-generic v_wmma_f32_16x16x16_f16)
