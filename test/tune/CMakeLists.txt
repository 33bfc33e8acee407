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

  # Each kind of call compiles a table of kernels, so this is built for one chip.
  ck_add_test(test_tuned_calls SOURCES calls_test.cpp LIBRARIES ${CMAKE_DL_LIBS})
  target_compile_options(test_tuned_calls PRIVATE -O0 -UCK_GPU_TARGETS "-DCK_GPU_TARGETS=\"gfx942\"")
  target_compile_definitions(test_tuned_calls PRIVATE
    CK_PROFILER="$<TARGET_FILE:ckProfiler>" CK_COMPILER="${CMAKE_CXX_COMPILER}"
    CK_CROSS_COMPILED=$<BOOL:${CMAKE_CROSSCOMPILING}>)
  set_target_properties(test_tuned_calls PROPERTIES ENABLE_EXPORTS ON) # A table shares its emulator.
  add_dependencies(test_tuned_calls ckProfiler)
endif()
