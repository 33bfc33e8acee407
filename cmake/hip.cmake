# The hip back end. Kernels are compiled either in CMake's HIP language, which then sees to the
# compiler, its flags and the runtime, or by the C++ compiler: hipcc, amdclang++ or another clang.

function(ck_hip_language_is_on out)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(${out} OFF PARENT_SCOPE)
  if("HIP" IN_LIST languages)
    set(${out} ON PARENT_SCOPE)
  endif()
endfunction()

# Whether the C++ compiler is one that comes with ROCm, and if so, the folder that holds it.
function(ck_rocm_compiler_folder out)
  set(${out} "" PARENT_SCOPE)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    return()
  endif()
  file(REAL_PATH "${CMAKE_CXX_COMPILER}" path)
  cmake_path(GET path PARENT_PATH folder)
  if("${CMAKE_CXX_COMPILER};${path}" MATCHES "(hipcc|amdclang)[^/;]*(;|$)"
     OR EXISTS "${folder}/amdclang++")
    set(${out} "${folder}" PARENT_SCOPE)
  endif()
endfunction()

# Whether the project is set up for HIP, whatever GPU this machine has.
function(ck_project_uses_hip out)
  ck_hip_language_is_on(language)
  ck_rocm_compiler_folder(rocm_compiler)
  get_property(packages GLOBAL PROPERTY PACKAGES_FOUND)
  set(${out} OFF PARENT_SCOPE)
  if(language OR rocm_compiler OR CMAKE_HIP_ARCHITECTURES OR packages MATCHES "(^|;)(hip|HIP)(;|$)"
     OR CMAKE_CXX_FLAGS MATCHES "-x *hip|--offload-arch")
    set(${out} ON PARENT_SCOPE)
  endif()
endfunction()

# The chips that the project names in any of the usual ways.
function(ck_named_hip_chips out)
  string(REGEX MATCHALL "--offload-arch=[^ ]+" flags "${CMAKE_CXX_FLAGS}")
  foreach(names IN ITEMS "${GPU_TARGETS}" "${AMDGPU_TARGETS}" "${CMAKE_HIP_ARCHITECTURES}" "")
    if(names)
      list(APPEND flags ${names})
      break()
    endif()
  endforeach()
  string(REGEX MATCHALL "gfx[^;, ]+" chips "${flags}")
  list(REMOVE_DUPLICATES chips)
  set(${out} "${chips}" PARENT_SCOPE)
endfunction()

# Those that are present, or else a chip of each current family that the compiler knows.
function(ck_default_hip_chips out)
  set(chips)
  if(EXISTS /dev/kfd)
    find_program(CK_AGENT_ENUMERATOR rocm_agent_enumerator HINTS ${CK_HIP_INCLUDE_DIR}/../bin)
    execute_process(COMMAND ${CK_AGENT_ENUMERATOR} OUTPUT_VARIABLE agents ERROR_QUIET)
    string(REGEX MATCHALL "gfx[1-9][0-9a-f][0-9a-f]+" chips "${agents}")
    list(REMOVE_DUPLICATES chips)
  endif()
  if(NOT chips)
    set(chips gfx908 gfx90a gfx1030)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18)
      list(APPEND chips gfx942 gfx1100 gfx1201)
    endif()
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 20)
      list(APPEND chips gfx950)
    endif()
  endif()
  set(${out} "${chips}" PARENT_SCOPE)
endfunction()

function(ck_link_hip_runtime target)
  set(roots ENV ROCM_PATH ${ROCM_PATH})
  ck_rocm_compiler_folder(folder)
  if(folder) # It is ROCm's bin, llvm/bin or lib/llvm/bin.
    list(APPEND roots ${folder}/.. ${folder}/../.. ${folder}/../../..)
  endif()
  find_path(CK_HIP_INCLUDE_DIR hip/hip_runtime.h HINTS ${roots} /opt/rocm PATH_SUFFIXES include)
  find_library(CK_HIP_LIBRARY amdhip64 HINTS ${roots} /opt/rocm PATH_SUFFIXES lib lib64)
  if(NOT CK_HIP_INCLUDE_DIR OR NOT CK_HIP_LIBRARY)
    message(FATAL_ERROR "HIP's runtime is not under ROCM_PATH, /opt/rocm or /usr: install ROCm, or "
      "set ROCM_PATH to its folder")
  endif()
  target_include_directories(${target} SYSTEM INTERFACE ${CK_HIP_INCLUDE_DIR})
  target_compile_definitions(${target} INTERFACE __HIP_PLATFORM_AMD__=1)
  target_link_libraries(${target} INTERFACE ${CK_HIP_LIBRARY})
endfunction()

# What a clang needs besides to work with a HIP that is older than itself.
function(ck_flags_for_older_hip out chips)
  file(READ ${CK_HIP_INCLUDE_DIR}/hip/hip_version.h version)
  string(REGEX MATCH "MAJOR +([0-9]+)[^0-9]+MINOR +([0-9]+)" version "${version}")
  set(version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
  set(flags)
  ck_rocm_compiler_folder(rocm_compiler)
  if(chips MATCHES "generic")
    list(APPEND flags -mcode-object-version=6) # No earlier one has generic targets.
  elseif(version VERSION_LESS 6.3 AND NOT rocm_compiler)
    list(APPEND flags -mcode-object-version=4) # The runtime may load no later one.
  endif()
  if(version VERSION_LESS 7 AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
    set(wave_size -D__AMDGCN_WAVEFRONT_SIZE) # Those headers need it, and clang has dropped it.
    list(APPEND flags -Xarch_host ${wave_size}=64)
    foreach(chip IN LISTS chips)
      string(REGEX REPLACE ":.*" "" chip ${chip})
      if(chip MATCHES "^gfx1")
        list(APPEND flags -Xarch_${chip} ${wave_size}=32)
      else()
        list(APPEND flags -Xarch_${chip} ${wave_size}=64)
      endif()
    endforeach()
  endif()
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

# Sets CK_HIP_KERNEL_FLAGS, which make the C++ compiler take a file as HIP for these chips. Users'
# own kernels share those files, so the flags are the fewest with which a plain kernel compiles.
function(ck_set_hip_kernel_flags chips)
  ck_flags_for_older_hip(flags "${chips}")
  list(TRANSFORM chips PREPEND --offload-arch=)
  list(PREPEND flags -xhip ${chips})
  separate_arguments(own_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  set(command ${CMAKE_CXX_COMPILER} ${own_flags} ${flags})
  if(command STREQUAL CK_HIP_TRIED_COMMAND)
    return()
  endif()

  set(trial ${CMAKE_BINARY_DIR}/CMakeFiles/ck_hip_trial.cpp)
  file(WRITE ${trial} "#include <hip/hip_runtime.h>\n__global__ void trial(float* x) {\n"
    "#if !defined(NO_LIBRARY)\n*x = tanhf(*x);\n#endif\n}\n")
  cmake_path(GET CK_HIP_INCLUDE_DIR PARENT_PATH root)
  # The last is for a clang that has no device library for these chips. Our kernels need none, and
  # HIP's headers need none once they are optimised.
  foreach(more IN ITEMS "" "--rocm-path=${root}" "--rocm-path=${root};-nogpulib;-Xarch_device;-O3")
    set(trial_flags -w -c ${trial} -o ${trial}.o)
    if(more MATCHES "nogpulib")
      list(APPEND trial_flags -DNO_LIBRARY)
    endif()
    execute_process(COMMAND ${command} ${more} ${trial_flags}
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE errors)
    if(NOT failed)
      set(CK_HIP_KERNEL_FLAGS ${flags} ${more} CACHE INTERNAL "")
      set(CK_HIP_TRIED_COMMAND "${command}" CACHE INTERNAL "")
      return()
    endif()
  endforeach()
  list(JOIN chips " " chips)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} cannot compile HIP with ${chips}:\n${errors}")
endfunction()

# Each target's HIP_ARCHITECTURES say what it is built for, unless they or the flags leave it open.
function(ck_use_hip_language target)
  # A folder that lacks the language may link a library that links ours.
  target_compile_features(${target} INTERFACE "$<$<BOOL:$<HIP_COMPILER_ID>>:hip_std_20>")
  set(chips "$<TARGET_PROPERTY:HIP_ARCHITECTURES>")
  set(listed "$<AND:$<COMPILE_LANGUAGE:HIP>,$<BOOL:${chips}>,$<NOT:$<IN_LIST:native,${chips}>>>")
  if(NOT CMAKE_HIP_FLAGS MATCHES "--offload-arch")
    target_compile_definitions(${target} INTERFACE "$<${listed}:CK_GPU_TARGETS=\"$<JOIN:${chips}, >\">")
  endif()
endfunction()

# `chips` are those of the files that ck_kernel_sources() marks. If they are `named`, they are also
# those of every other file; if not, the project may be choosing its own by other means.
function(ck_use_cxx_for_hip target chips named)
  ck_set_hip_kernel_flags("${chips}")
  if(NOT named)
    message(STATUS "ckgemm: GPU_TARGETS is not set. The chips below are those of the files in "
      "ck_kernel_sources(); any other file gets what its own flags or its compiler choose")
    return()
  endif()
  ck_tell_chips(${target} "${chips}")
  if(CMAKE_CXX_COMPILER MATCHES "hipcc[^/]*$" OR CMAKE_CXX_FLAGS MATCHES "-x *hip")
    # Every file is taken for HIP. Told no chip, hipcc looks for a GPU, even to link.
    list(TRANSFORM chips PREPEND --offload-arch=)
    # CMake's scan for modules takes the files for plain C++, and would warn of each chip.
    set(flags --start-no-unused-arguments ${chips} --end-no-unused-arguments)
    target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
    target_link_options(${target} INTERFACE "$<$<LINK_LANGUAGE:CXX>:${chips}>")
  endif()
endfunction()
