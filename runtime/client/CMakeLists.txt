# Composable Kernel's client API, over the runtime.

# Each of its header names leads to the whole of that API.
set(operations batched_gemm gemm gemm_add_add_fastgelu gemm_add_fastgelu gemm_add_multiply
  gemm_add_relu gemm_bilinear gemm_fastgelu gemm_multiply_multiply gemm_splitk gemm_streamk
  gemm_universal grouped_gemm grouped_gemm_bias grouped_gemm_fastgelu grouped_gemm_fixed_nk
  permute_scale transpose_3d)
set(interfaces device_base device_batched_gemm device_elementwise device_gemm device_gemm_multiple_d
  device_gemm_splitk device_gemm_streamk device_gemm_v2 device_grouped_gemm
  device_grouped_gemm_fixed_nk device_grouped_gemm_splitk tensor_layout
  impl/device_elementwise_dynamic_vector_dims_impl)
list(TRANSFORM operations PREPEND library/tensor_operation_instance/gpu/)
list(TRANSFORM interfaces PREPEND tensor_operation/gpu/device/)
foreach(name ck stream_config tensor_operation/gpu/element/element_wise_operation
        library/tensor_operation_instance/device_operation_instance_factory
        ${operations} ${interfaces})
  file(CONFIGURE OUTPUT include/ck/${name}.hpp CONTENT "#include \"ck/client/instances.hpp\"\n")
endforeach()

add_library(ck_client STATIC kernels.cpp)
target_include_directories(ck_client PUBLIC include ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(ck_client PRIVATE ck_runtime)
ck_link_runtime(ck_client ${CK_ACTIVE_BACKEND} "${CK_ACTIVE_CHIPS}" ${PROJECT_SOURCE_DIR}/include)

if(CK_ACTIVE_BACKEND STREQUAL "emu")
  target_compile_features(ck_client INTERFACE cxx_std_20) # For its HIP.
endif()
