# Whole programs, with the flags, types and headers that users bring.
function(ck_add_program name source)
  ck_kernel_sources(${source})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE ckgemm)
  target_compile_options(test_${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${ARGN}>")
  add_test(NAME Program.${name} COMMAND test_${name})
  set_tests_properties(Program.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "GPU was found")
endfunction()

if(NOT CK_ACTIVE_BACKEND STREQUAL "emu")
  ck_add_program(first_call first_call.cpp)
  ck_add_program(foreign_types foreign_types.cpp)
  ck_add_program(fast_math any_flags.cpp -ffast-math)
  return()
endif()

# One chip is enough for these, and each other would compile its own kernels.
set(one_chip -UCK_GPU_TARGETS)
ck_add_program(first_call first_call.cpp ${one_chip} -O0)
ck_add_program(foreign_types foreign_types.cpp ${one_chip} -O0)
ck_add_program(unoptimised any_flags.cpp ${one_chip} -O0)
ck_add_program(fast_math any_flags.cpp ${one_chip} -O1 -ffast-math)
target_link_options(test_fast_math PRIVATE -ffast-math)
ck_add_program(interleaved interleaved.cpp ${one_chip} -O1 -DCK_EMU_INTERLEAVES
  "-DCK_GPU_TARGETS=\"gfx950\"")
set_tests_properties(Program.interleaved PROPERTIES ENVIRONMENT CK_EMU_CHECK=1)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  ck_add_program(end_of_array end_of_array.cpp -O3 -mtune=znver5)
endif()

# Clang draws more from -ffast-math than GCC does, and it is what HIP programs are built with.
if(CK_TEST_CLANG)
  get_target_property(context Boost::context LOCATION)
  add_test(NAME Program.fast_math_with_clang COMMAND sh -c "\"$@\" -o with_clang && ./with_clang" sh
    ${CK_TEST_CLANG} -std=c++20 -O2 -ffast-math -I${PROJECT_SOURCE_DIR}/include
    -I${PROJECT_SOURCE_DIR}/include/ck/arch/emu/shim -idirafter ${CK_BOOST_INCLUDE_DIR}
    ${CMAKE_CURRENT_SOURCE_DIR}/any_flags.cpp ${context} -pthread)
endif()

add_library(test_system_macros OBJECT system_macros.cpp)
target_link_libraries(test_system_macros PRIVATE ckgemm)
target_compile_options(test_system_macros PRIVATE ${one_chip} -O0)
set_target_properties(test_system_macros PROPERTIES CXX_EXTENSIONS ON) # For <complex.h>'s I.

ck_expect_errors(UnsupportedType.FailsWithOneListOfTypes unsupported_types.cpp.in)
ck_expect_errors(Cpp17.FailsWithOneSentence cpp17.cpp.in -DSTANDARD=17)
