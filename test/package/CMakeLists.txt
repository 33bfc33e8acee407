# On the other back ends, the project that this builds could not run without a GPU.
if(CK_ACTIVE_BACKEND STREQUAL "emu" AND PROJECT_IS_TOP_LEVEL)
  add_test(NAME Package.MovedElsewhereRunsTheManualsCode
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.sh ${PROJECT_BINARY_DIR})
  set(tools CMAKE=${CMAKE_COMMAND} CTEST=${CMAKE_CTEST_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR}
    CXX=${CMAKE_CXX_COMPILER} CXXFLAGS=${CMAKE_CXX_FLAGS})
  set_tests_properties(Package.MovedElsewhereRunsTheManualsCode PROPERTIES
    COST 1000 ENVIRONMENT "${tools}")
endif()

find_program(CK_TEST_OLD_GCC NAMES g++-15 g++-14 g++-13 g++-12)
if(CK_TEST_OLD_GCC)
  add_test(NAME Package.RefusesAnOldGccForTheEmulator
           COMMAND ${CMAKE_COMMAND} --fresh -S ${PROJECT_SOURCE_DIR} -B old_gcc -DCK_BACKEND=emu
                   -DCMAKE_CXX_COMPILER=${CK_TEST_OLD_GCC})
  set_tests_properties(Package.RefusesAnOldGccForTheEmulator PROPERTIES
    PASS_REGULAR_EXPRESSION "Error.*is too old for ckgemm's emulator")
endif()
