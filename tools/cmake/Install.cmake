# The installed package: libraries, headers, the command, a CMake package and a pkg-config file.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(libraries GLOBAL PROPERTY ptxgen_libraries)
install(TARGETS ${libraries} EXPORT ptxgen INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(library IN LISTS libraries)
  get_target_property(folder ${library} SOURCE_DIR)
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE PATTERN detail EXCLUDE)
endforeach()
# Public headers include these.
foreach(header ptx/handle.hpp tile/partition.hpp)
  install(FILES ${PROJECT_SOURCE_DIR}/codegen/include/ptxgen/detail/${header}
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ptxgen/detail RENAME ${header})
endforeach()

if(TARGET ptxgen)
  install(TARGETS ptxgen)
  install(FILES $<TARGET_FILE_DIR:ptxgen>/ptxgen-burn TYPE BIN)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/tools/suites DESTINATION ${CMAKE_INSTALL_DATADIR}/ptxgen)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ptxgen)
install(EXPORT ptxgen NAMESPACE ptxgen:: FILE ptxgen-targets.cmake DESTINATION ${package_folder})
# A program that was written for one release works with every later one.
write_basic_package_version_file(ptxgen-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/ptxgen-config.cmake
  ${PROJECT_BINARY_DIR}/ptxgen-config-version.cmake DESTINATION ${package_folder})

# Each layer goes before those that it uses. A program takes from them only what it calls.
list(REVERSE libraries)
list(TRANSFORM libraries REPLACE "^ptxgen_c$" ptxgen)
list(TRANSFORM libraries PREPEND -l)
list(JOIN libraries " " link_flags)
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/ptxgen.pc.in ptxgen.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ptxgen.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_VENDOR ptxgen)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
