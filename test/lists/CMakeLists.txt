ck_add_test(test_lists
  SOURCES broad_test.cpp csv_test.cpp commands_test.cpp log_test.cpp yaml_test.cpp files_test.cpp
          round_trip_test.cpp scales_test.cpp
  LIBRARIES ck_profiler)
ck_link_kernels(test_lists few)
target_compile_options(test_lists PRIVATE -O0) # Compiling these takes longer than running them.

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_lists fuzz.cpp)
  target_link_libraries(fuzz_lists PRIVATE ck_profiler -fsanitize=fuzzer)
  ck_link_kernels(fuzz_lists few)
else()
  add_library(fuzz_lists OBJECT fuzz.cpp) # Compiled all the same, so that it cannot rot.
  target_link_libraries(fuzz_lists PRIVATE ck_profiler)
endif()
