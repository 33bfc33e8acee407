# Points the ckgemm target at a back end, and defines ck_kernel_sources().

set(CK_BACKEND auto CACHE STRING "auto, hip, emu or cuda")
set_property(CACHE CK_BACKEND PROPERTY STRINGS auto hip emu cuda)
set(GPU_TARGETS "" CACHE STRING "The chips to build for, such as gfx90a;gfx942")

set(backend ${CK_BACKEND})
if(backend STREQUAL "auto")
  if(EXISTS /dev/kfd)
    set(backend hip)
  elseif(EXISTS /dev/nvidiactl)
    set(backend cuda)
  else()
    set(backend emu)
  endif()
endif()
set(CK_ACTIVE_BACKEND ${backend} CACHE INTERNAL "CK_BACKEND, with auto resolved")

string(REGEX REPLACE "[, ]+" ";" chips "${GPU_TARGETS}")
foreach(chip IN LISTS chips)
  if(NOT chip MATCHES "^(gfx[0-9a-f]+(:.*)?|sm_90)$")
    message(FATAL_ERROR "GPU_TARGETS holds '${chip}', which is not a chip such as gfx942")
  endif()
endforeach()
set(arch ${PROJECT_SOURCE_DIR}/include/ck/arch)

if(backend STREQUAL "emu")
  if(NOT chips)
    set(chips gfx942)
  endif()
  find_package(Boost REQUIRED COMPONENTS context)
  find_package(Threads REQUIRED)
  target_include_directories(ckgemm INTERFACE ${arch}/emu/shim)
  target_link_libraries(ckgemm INTERFACE Boost::context Threads::Threads)
  if(PROJECT_IS_TOP_LEVEL)
    # The emulator rounds as a GPU does, with fused multiply-adds, which are slow as library calls.
    add_compile_options(-march=native)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
      add_compile_options(-mno-avx512f) # With it, GCC 12 at -O2 miscompiles the split-K sum.
    endif()
  endif()

elseif(backend STREQUAL "cuda")
  set(chips sm_90)
  set(CMAKE_CUDA_ARCHITECTURES OFF) # wgmma needs the -gencode form below.
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_include_directories(ckgemm INTERFACE ${arch}/nvidia/shim)
  # Debian 12's CMake has no cuda_std_20.
  target_compile_options(ckgemm INTERFACE
    "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;-gencode=arch=compute_90a$<COMMA>code=sm_90a>")
  target_link_libraries(ckgemm INTERFACE CUDA::cudart_static)

elseif(backend STREQUAL "hip")
  include(${CMAKE_CURRENT_LIST_DIR}/hip.cmake)

else()
  message(FATAL_ERROR "CK_BACKEND is '${CK_BACKEND}', but must be auto, hip, emu or cuda")
endif()

list(JOIN chips " " chip_words)
string(TOUPPER ${backend} backend_macro)
target_compile_definitions(ckgemm INTERFACE
  CK_BACKEND_${backend_macro}=1 CK_GPU_TARGETS="${chip_words}")
message(STATUS "ckgemm: ${backend} back end, for ${chip_words}")

# Marks the sources that include ck/gemm.hpp or ck/permute.hpp, and so hold kernels. All others
# are compiled once, as plain C++, however many chips there are.
function(ck_kernel_sources)
  if(CK_ACTIVE_BACKEND STREQUAL "cuda")
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
  elseif(CK_ACTIVE_BACKEND STREQUAL "hip")
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${CK_HIP_KERNEL_FLAGS}")
  endif()
endfunction()
