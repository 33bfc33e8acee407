ck_add_test(test_client SOURCES client_test.cpp LIBRARIES ck_client UNREGISTERED)
ck_link_kernels(test_client)
target_compile_options(test_client PRIVATE -O0) # Compiling it takes longer than running it.

# Most run as on a machine that can compile nothing, and so on the package's kernels alone.
ck_discover_tests(test_client -*FirstUse* CK_CACHE=/dev/null/none)
ck_discover_tests(test_client *FirstUse* ${CK_TEST_CACHE})
