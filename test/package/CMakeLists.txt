# On the other back ends, the project that this builds could not run without a GPU.
if(CK_ACTIVE_BACKEND STREQUAL "emu" AND PROJECT_IS_TOP_LEVEL)
  add_test(NAME Package.MovedElsewhereRunsTheManualsCode
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.sh ${PROJECT_BINARY_DIR})
  set(tools CMAKE=${CMAKE_COMMAND} CTEST=${CMAKE_CTEST_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR}
    CXX=${CMAKE_CXX_COMPILER} CXXFLAGS=${CMAKE_CXX_FLAGS})
  set_tests_properties(Package.MovedElsewhereRunsTheManualsCode PROPERTIES
    COST 1000 ENVIRONMENT "${tools}")
endif()
