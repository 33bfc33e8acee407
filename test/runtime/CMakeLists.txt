ck_add_test(test_runtime SOURCES cache_test.cpp first_use_test.cpp key_test.cpp)
ck_link_kernels(test_runtime few)

ck_kernel_sources(same_kernels_test.cpp)
ck_add_test(test_same_kernels SOURCES same_kernels_test.cpp)
ck_link_kernels(test_same_kernels)

# Compiling these takes longer than running them.
target_compile_options(test_runtime PRIVATE -O0)
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  target_compile_options(test_same_kernels PRIVATE -O0)
endif()
