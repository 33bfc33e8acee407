ck_kernel_sources(spoiled_gemm.cpp)
add_executable(spoiled_gemm spoiled_gemm.cpp)
target_link_libraries(spoiled_gemm PRIVATE ck_example_support)
target_compile_options(spoiled_gemm PRIVATE -O0) # Its work is done in the library.

foreach(name UseOnlyPublicNames RefuseBadArguments CheckTheirResults RunEveryVariant
             SampleALargeProblem FindWrongResults NoticeFailedWrites)
  add_test(NAME Examples.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
            ${CMAKE_CROSSCOMPILING_EMULATOR})
  set_tests_properties(Examples.${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
