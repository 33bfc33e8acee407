ck_add_test(test_client SOURCES client_test.cpp LIBRARIES ck_client)
ck_link_kernels(test_client)
target_compile_options(test_client PRIVATE -O0) # Compiling it takes longer than running it.
