foreach(name spoiled_fp8 spoiled_gemm)
  ck_kernel_sources(${name}.cpp)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ck_example_support)
  target_compile_options(${name} PRIVATE -O0) # They have little work of their own.
endforeach()

foreach(name UseOnlyPublicNames RefuseBadArguments CheckTheirResults RunEveryVariant
             SampleALargeProblem FindWrongResults FindWrongQuantisedResults NoticeFailedWrites)
  add_test(NAME Examples.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
            ${CK_TEST_LAUNCHER})
  set_tests_properties(Examples.${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
