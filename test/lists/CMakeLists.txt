ck_add_test(test_lists
  SOURCES csv_test.cpp commands_test.cpp yaml_test.cpp files_test.cpp
  LIBRARIES ck_lists)
