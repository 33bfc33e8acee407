# These link libckgemm and not the headers' target, so they can reach nothing but the C API.
add_executable(test_c blas_test.cpp encoding.cpp layers_test.cpp library_test.cpp product_test.cpp
  refusals_test.cpp support.cpp)
ck_compile_in_batches(test_c)
target_link_libraries(test_c PRIVATE ckgemm::c GTest::gtest_main)
target_compile_options(test_c PRIVATE -O0)
target_compile_definitions(test_c PRIVATE CK_VERSION="${PROJECT_VERSION}"
  CK_EMULATED=$<STREQUAL:${CK_ACTIVE_BACKEND},emu>)
gtest_discover_tests(test_c DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_PREFIX C.
  PROPERTIES ENVIRONMENT ${CK_TEST_CACHE} ENVIRONMENT_MODIFICATION CK_EMU_CHECK=set:1)

add_test(NAME C.Interface.IsC99AndAllThatIsExported COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/interface.sh
  ${PROJECT_SOURCE_DIR}/runtime/c/include/ckgemm.h $<TARGET_FILE:ck_c>)
set_tests_properties(C.Interface.IsC99AndAllThatIsExported PROPERTIES SKIP_RETURN_CODE 77)

add_library(netlib_shim MODULE netlib_shim.cpp)
target_link_libraries(netlib_shim PRIVATE ckgemm::c)
target_compile_options(netlib_shim PRIVATE -O0)
foreach(type s d c z)
  add_test(NAME C.Netlib.${type}gemm
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/netlib.sh $<TARGET_FILE:netlib_shim> ${type})
  set_tests_properties(C.Netlib.${type}gemm PROPERTIES
    ENVIRONMENT ${CK_TEST_CACHE} SKIP_RETURN_CODE 77)
endforeach()

# These examples check their own results, and exist only where their compilers do.
foreach(name gemm_from_c gemm_from_fortran)
  if(TARGET example_${name})
    add_test(NAME Example.${name} COMMAND example_${name})
    set_tests_properties(Example.${name} PROPERTIES
      ENVIRONMENT "CK_EMU_CHECK=1;${CK_TEST_CACHE}" SKIP_REGULAR_EXPRESSION "GPU was found")
  endif()
endforeach()
