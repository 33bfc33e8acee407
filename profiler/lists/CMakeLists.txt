find_package(Boost REQUIRED)
find_package(fmt REQUIRED)
# libyaml streams, so a file past a limit is refused as soon as it gets there.
find_library(CK_LIBYAML NAMES libyaml.a yaml REQUIRED)

# The built-in lists go into the program, so that it can be moved.
set(entries "")
foreach(name onnx bert zgemm permute)
  file(READ data/${name}.csv text)
  string(APPEND entries "      {\"${name}\", R\"csv(${text})csv\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS data/${name}.csv)
endforeach()
configure_file(built_in.cpp.in built_in.cpp @ONLY)

add_library(ck_lists STATIC
  lists.cpp text.cpp includes.cpp shell.cpp yaml_tree.cpp
  log.cpp table.cpp commands.cpp profile_log.cpp tunable_op.cpp
  suite.cpp tensile.cpp tensile_forks.cpp
  fields.cpp row.cpp blas_problem.cpp epilogue.cpp gemm_problem.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp)
target_include_directories(ck_lists PUBLIC ${PROJECT_SOURCE_DIR}/profiler)
target_link_libraries(ck_lists
  PUBLIC ckgemm
  PRIVATE ck_operations Boost::headers fmt::fmt ${CK_LIBYAML})
