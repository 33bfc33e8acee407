# `cmake --install` and `cpack`. The layout is fixed, so that each part finds the others from its own
# place, wherever the tree is moved.
include(CMakePackageConfigHelpers)

# What the ckgemm package gives a project that does not choose.
if(TARGET ckgemm)
  set(usual_backend ${CK_ACTIVE_BACKEND})
  set(usual_chips ${CK_ACTIVE_CHIPS})
else()
  set(usual_backend ${CK_BACKEND})
  ck_listed_chips(usual_chips "${GPU_TARGETS}")
endif()

function(ck_install_package name version compatibility)
  configure_file(cmake/${name}Config.cmake.in ${name}Config.cmake @ONLY)
  write_basic_package_version_file(${name}ConfigVersion.cmake
    VERSION ${version} COMPATIBILITY ${compatibility} ${ARGN})
  install(FILES ${PROJECT_BINARY_DIR}/${name}Config.cmake
                ${PROJECT_BINARY_DIR}/${name}ConfigVersion.cmake DESTINATION lib/cmake/${name})
endfunction()

install(DIRECTORY include/ck DESTINATION include)
install(FILES cmake/backend.cmake cmake/hip.cmake cmake/tuning.cmake DESTINATION lib/cmake/ckgemm)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/ckgemm)
install(DIRECTORY docs examples DESTINATION share/doc/ckgemm)
ck_install_package(ckgemm ${PROJECT_VERSION} AnyNewerVersion ARCH_INDEPENDENT)

if(TARGET ckProfiler)
  # A package must work where there is no compiler, so its ckProfiler holds more kernels than that
  # of a quick build. They are compiled now, if they have not been.
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  install(CODE "execute_process(COMMAND [[${CMAKE_COMMAND}]] --build [[${PROJECT_BINARY_DIR}]]
    --parallel ${cores} --target ck_packaged_profiler ck_packaged_c ck_client
    COMMAND_ERROR_IS_FATAL ANY)")
  install(TARGETS ck_packaged_profiler RUNTIME DESTINATION bin)
  install(TARGETS ck_packaged_c LIBRARY DESTINATION lib)
  install(FILES runtime/c/include/ckgemm.h DESTINATION include)
  configure_file(runtime/c/ckgemm.pc.in ckgemm.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/ckgemm.pc DESTINATION lib/pkgconfig)
  # ROCm and CUDA keep their libraries off the loader's path.
  set_target_properties(ck_packaged_profiler ck_packaged_c PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

  # Apart from the rest, as these headers have the names of Composable Kernel's own.
  install(DIRECTORY runtime/client/include/ck ${PROJECT_BINARY_DIR}/runtime/client/include/ck
          DESTINATION include/ckgemm-client)
  install(TARGETS ck_client ck_runtime ck_package_kernels ARCHIVE DESTINATION lib/ckgemm)
  ck_install_package(composable_kernel 1.1.0 SameMajorVersion)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The ckgemm project")
set(CPACK_PACKAGE_VENDOR "The ckgemm project")
set(CPACK_PACKAGE_FILE_NAME ckgemm-${PROJECT_VERSION}-${usual_backend}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
if(TARGET ckProfiler)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
if(usual_backend STREQUAL "emu")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost-context-dev)
endif()
include(CPack)
