# Writes toolchain.cpp and headers.cpp: this build's own command for kernels, and the headers' text.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if(CK_ACTIVE_BACKEND STREQUAL "cuda")
  set(compiler ${CMAKE_CUDA_COMPILER})
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} ${CMAKE_CUDA_FLAGS_${build_type}}")
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND flags -ccbin=${CMAKE_CUDA_HOST_COMPILER})
  endif()
  # The cache's kernels share one CUDA runtime, which meets the program's static one in the
  # device's context.
  get_filename_component(runtime_dir ${CUDA_cudart_LIBRARY} DIRECTORY)
  list(APPEND flags -x cu -gencode=arch=compute_90a,code=sm_90a -Xptxas=-warn-lmem-usage
       -Xcompiler=-fPIC,-fvisibility=hidden -cudart=shared -Xlinker=-rpath,${runtime_dir})
else()
  set(compiler ${CMAKE_CXX_COMPILER})
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} -fPIC")
  if(CMAKE_CXX_FLAGS MATCHES "fast-math|finite-math|-Ofast")
    list(APPEND flags -fno-fast-math) # As for the built-in kernels.
  endif()
  if(CK_ACTIVE_BACKEND STREQUAL "hip")
    get_filename_component(runtime_dir ${CK_HIP_LIBRARY} DIRECTORY)
    list(APPEND flags ${CK_HIP_KERNEL_FLAGS} -Rpass-analysis=kernel-resource-usage
         -fvisibility=hidden -Wno-unused-command-line-argument
         -L${runtime_dir} -Wl,--no-as-needed -lamdhip64)
  else()
    # Not -march=native, as machines with different CPUs may share a home folder and its cache.
    include(CheckCXXSymbolExists)
    set(CMAKE_REQUIRED_FLAGS -march=native)
    check_cxx_symbol_exists(__AVX2__ "" CK_CPU_HAS_AVX2)
    if(CK_CPU_HAS_AVX2)
      list(APPEND flags -march=x86-64-v3)
    endif()
    # The C API exports no emulator for its modules to share, so they link what theirs needs.
    find_package(Boost REQUIRED COMPONENTS context)
    get_target_property(context Boost::context LOCATION)
    list(APPEND flags -Wl,--no-as-needed ${context})
    list(APPEND flags ${CK_EMULATED_KERNEL_FLAGS})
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
string(REPLACE "-I${PROJECT_SOURCE_DIR}/include" "-Iinclude" folders "${folders}")

list(APPEND flags ${definitions} -I. ${folders})
list(TRANSFORM flags REPLACE ".+" "R\"flag(\\0)flag\"")
list(JOIN flags ",\n          " flags)
configure_file(toolchain.cpp.in toolchain.cpp @ONLY)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/include/ck/*.h ${PROJECT_SOURCE_DIR}/include/ck/*.hpp)
foreach(name formula instantiate interpreted kernels key)
  list(APPEND headers runtime/${name}.hpp)
endforeach()
list(TRANSFORM headers PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
add_custom_command(OUTPUT headers.cpp DEPENDS embed.cmake ${paths} VERBATIM
  COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} "-Dheaders=${headers}" -Doutput=headers.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
