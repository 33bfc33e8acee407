# The hip back end, with hipcc or a bare clang as the C++ compiler. Sets `chips` and
# CK_HIP_KERNEL_FLAGS.

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "The hip back end needs -DCMAKE_CXX_COMPILER=hipcc, or a recent clang++")
endif()

if(NOT chips AND EXISTS /dev/kfd)
  execute_process(COMMAND rocm_agent_enumerator OUTPUT_VARIABLE agents ERROR_QUIET)
  string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" chips "${agents}")
  list(REMOVE_DUPLICATES chips)
endif()
if(NOT chips)
  set(chips gfx908 gfx90a gfx1030)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 20)
    list(APPEND chips gfx942 gfx950 gfx1100 gfx1201)
  endif()
endif()

find_path(CK_HIP_INCLUDE_DIR hip/hip_runtime.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include
          REQUIRED)
find_library(CK_HIP_LIBRARY amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib REQUIRED)
target_include_directories(ckgemm SYSTEM INTERFACE ${CK_HIP_INCLUDE_DIR})
target_compile_definitions(ckgemm INTERFACE __HIP_PLATFORM_AMD__=1)
target_link_libraries(ckgemm INTERFACE ${CK_HIP_LIBRARY})

list(TRANSFORM chips PREPEND --offload-arch= OUTPUT_VARIABLE kernel_flags)
if(CMAKE_CXX_COMPILER MATCHES "hipcc")
  # Told no chip, hipcc looks for a GPU, even to link. It also takes every file for HIP.
  list(GET kernel_flags 0 one_chip)
  target_link_options(ckgemm INTERFACE ${one_chip})
  if(PROJECT_IS_TOP_LEVEL)
    add_compile_options(-xc++ ${one_chip} -Wno-unused-command-line-argument)
  endif()
else()
  # The kernels use only builtins, so they need no device library.
  cmake_path(GET CK_HIP_INCLUDE_DIR PARENT_PATH rocm_path)
  list(APPEND kernel_flags --rocm-path=${rocm_path} -nogpulib)
  # An older runtime cannot load the code objects that a recent clang writes by default.
  file(READ ${CK_HIP_INCLUDE_DIR}/hip/hip_version.h hip_version)
  string(REGEX MATCH "MAJOR +([0-9]+)[^0-9]+MINOR +([0-9]+)" hip_version "${hip_version}")
  if("${CMAKE_MATCH_1}.${CMAKE_MATCH_2}" VERSION_LESS 6.3)
    list(APPEND kernel_flags -mcode-object-version=4)
  endif()
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
    # Older HIP headers need a macro that clang no longer defines.
    set(wave_size -D__AMDGCN_WAVEFRONT_SIZE)
    list(APPEND kernel_flags -Xarch_host ${wave_size}=64)
    foreach(chip IN LISTS chips)
      string(REGEX REPLACE ":.*" "" chip ${chip})
      if(chip MATCHES "^gfx1")
        list(APPEND kernel_flags -Xarch_${chip} ${wave_size}=32)
      else()
        list(APPEND kernel_flags -Xarch_${chip} ${wave_size}=64)
      endif()
    endforeach()
  endif()
endif()
set(CK_HIP_KERNEL_FLAGS -xhip ${kernel_flags} CACHE INTERNAL "")
