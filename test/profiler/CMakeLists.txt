find_package(nlohmann_json REQUIRED)

ck_add_test(test_profiler
  SOURCES command_line_test.cpp compiling_test.cpp
          model_test.cpp operation_test.cpp profile_test.cpp quantised_test.cpp results_test.cpp
          verifier_test.cpp versus_test.cpp writes_test.cpp
  LIBRARIES ck_profiler nlohmann_json::nlohmann_json)
ck_link_kernels(test_profiler)
target_compile_options(test_profiler PRIVATE -O0) # Compiling these takes longer than running them.
list(JOIN CK_TEST_LAUNCHER " " launcher)
target_compile_definitions(test_profiler PRIVATE
  CK_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" CK_LAUNCHER="${launcher}"
  CK_CROSS_COMPILED=$<BOOL:${CMAKE_CROSSCOMPILING}> CK_TEST_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")
add_dependencies(test_profiler ckProfiler)

# The scripts that refit the model. Exit 77 says that a package of Python's or ../shared is missing.
find_program(CK_TEST_PYTHON NAMES python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin)
if(CK_TEST_PYTHON AND NOT CMAKE_CROSSCOMPILING)
  foreach(suite Scripts AgainstMeasured)
    add_test(NAME Model.${suite} COMMAND ${CK_TEST_PYTHON}
      ${PROJECT_SOURCE_DIR}/test/scripts/model_test.py $<TARGET_FILE:ckProfiler> ${suite})
    # Without bytecode, most of each script's time goes into importing pandas.
    set_tests_properties(Model.${suite} PROPERTIES SKIP_RETURN_CODE 77
      ENVIRONMENT "PYTHONDONTWRITEBYTECODE=;PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/pycache")
  endforeach()
endif()
