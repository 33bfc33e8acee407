add_library(ck_instances INTERFACE)
target_include_directories(ck_instances INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ck_instances INTERFACE ckgemm)
