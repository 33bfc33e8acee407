# The command that compiles a candidate: this build's own, for a shared object. It runs in a
# folder of its own, where `include` leads to ckgemm's headers.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if(CK_ACTIVE_BACKEND STREQUAL "cuda")
  set(compiler ${CMAKE_CUDA_COMPILER})
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} ${CMAKE_CUDA_FLAGS_${build_type}}")
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND flags -ccbin=${CMAKE_CUDA_HOST_COMPILER})
  endif()
  # Candidates share one runtime, which meets the program's static one in the device's context.
  get_filename_component(runtime_dir ${CUDA_cudart_LIBRARY} DIRECTORY)
  list(APPEND flags -x cu -gencode=arch=compute_90a,code=sm_90a -Xptxas=-warn-lmem-usage
       -Xcompiler=-fPIC,-fvisibility=hidden -cudart=shared -Xlinker=-rpath,${runtime_dir})
else()
  set(compiler ${CMAKE_CXX_COMPILER})
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} -fPIC")
  if(CK_ACTIVE_BACKEND STREQUAL "hip")
    # The program links the runtime, so a candidate finds it there.
    list(APPEND flags ${CK_HIP_KERNEL_FLAGS} -Rpass-analysis=kernel-resource-usage
         -fvisibility=hidden -Wno-unused-command-line-argument)
  else()
    get_directory_property(options COMPILE_OPTIONS)
    get_target_property(library_options ckgemm INTERFACE_COMPILE_OPTIONS)
    list(APPEND options ${library_options})
    list(FILTER options INCLUDE REGEX "^-m")
    list(APPEND flags ${options} -O1) # An emulated candidate runs for less time than it compiles.
  endif()
endif()
list(APPEND flags -std=c++20 -shared)

get_target_property(definitions ckgemm INTERFACE_COMPILE_DEFINITIONS)
list(TRANSFORM definitions PREPEND -D)
get_target_property(folders ckgemm INTERFACE_INCLUDE_DIRECTORIES)
if(TARGET Boost::headers)
  get_target_property(boost Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
  list(APPEND folders ${boost})
endif()
list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM folders PREPEND -I)
set(headers ${PROJECT_SOURCE_DIR}/include)
string(REPLACE "-I${headers}" "-Iinclude" folders "${folders}")

# ckProfiler looks for the headers beside its own folder, where they are installed.
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(CREATE_LINK ${headers} ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()

list(APPEND flags ${definitions} ${folders})
list(TRANSFORM flags REPLACE ".+" "R\"flag(\\0)flag\"")
list(JOIN flags ",\n    " flags)
configure_file(toolchain.hpp.in toolchain.hpp @ONLY)

ck_kernel_sources(legal.cpp)
add_library(ck_tune STATIC compiler.cpp configs.cpp legal.cpp race.cpp row.cpp table.cpp
  table_reader.cpp tasks.cpp tokens.cpp tune.cpp)
target_include_directories(ck_tune PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ck_tune PUBLIC ck_instances ck_named_lists ck_results ${CMAKE_DL_LIBS})
if(CK_ACTIVE_BACKEND STREQUAL "emu")
  target_link_options(ck_tune INTERFACE -rdynamic) # Candidates must share the emulator's state.
endif()

# Only the search through configs is worth optimising.
set_source_files_properties(
  compiler.cpp race.cpp row.cpp table.cpp table_reader.cpp tasks.cpp tokens.cpp tune.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
