ck_add_test(test_tune SOURCES command_test.cpp search_test.cpp table_test.cpp LIBRARIES ck_profiler)
ck_link_kernels(test_tune)
target_compile_options(test_tune PRIVATE -O0) # Compiling these takes longer than running them.
target_compile_definitions(test_tune PRIVATE
  CK_PROFILER="$<TARGET_FILE:ckProfiler>" CK_CMAKE="${CMAKE_COMMAND}"
  CK_GENERATOR="${CMAKE_GENERATOR}" CK_COMPILER="${CMAKE_CXX_COMPILER}"
  CK_CROSS_COMPILED=$<BOOL:${CMAKE_CROSSCOMPILING}>)
add_dependencies(test_tune ckProfiler)

if(CK_ACTIVE_BACKEND STREQUAL "emu")
  ck_add_test(test_tuning_tables SOURCES tables_test.cpp)
  ck_use_tuning_table(test_tuning_tables format_1.hpp)
  target_compile_options(test_tuning_tables PRIVATE -O0)
endif()
