# A project that knows nothing of HIP, with ../project as its one folder that does.
#   OUTER  the language that it starts with
cmake_minimum_required(VERSION 4.4)
project(outer LANGUAGES ${OUTER})
add_subdirectory(../project inner)

if(OUTER STREQUAL "CXX")
  add_executable(program ../project/main.cpp)
  target_link_libraries(program PRIVATE kernels)
endif()
