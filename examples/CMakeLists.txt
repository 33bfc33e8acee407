add_library(ck_example_support STATIC support.cpp)
target_link_libraries(ck_example_support PUBLIC ck_profile)

if(CK_ACTIVE_BACKEND STREQUAL "emu")
  add_compile_options($<$<CONFIG:Release>:-O2>) # As for the instances.
endif()

foreach(name gemm_xdl gemm_xdl_fp16 gemm_dl_fp32 gemm_dl_fp16 gemm_dl_int8 gemm_wmma_fp16)
  ck_kernel_sources(${name}.cpp)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ckgemm ck_example_support)
endforeach()

foreach(name bert_feed_forward chained_products custom_epilogue expert_layer)
  ck_kernel_sources(${name}.cpp)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ckgemm)
endforeach()

add_executable(example_client_gemm client_gemm.cpp)
target_link_libraries(example_client_gemm PRIVATE ck_client)
ck_link_kernels(example_client_gemm)
set_target_properties(example_client_gemm PROPERTIES CXX_STANDARD 17)
