find_package(fmt REQUIRED)

add_library(ck_operations STATIC operation.cpp)
target_include_directories(ck_operations PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ck_operations PUBLIC ckgemm fmt::fmt-header-only)

add_subdirectory(lists)
