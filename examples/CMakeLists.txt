add_library(ck_example_support STATIC support.cpp)
target_link_libraries(ck_example_support PUBLIC ck_profile)

foreach(name gemm_xdl gemm_xdl_fp16 gemm_dl_fp32 gemm_dl_fp16 gemm_dl_int8 gemm_wmma_fp16)
  ck_kernel_sources(${name}.cpp)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ckgemm ck_example_support)
endforeach()
