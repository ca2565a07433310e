# Two components, which become the packages chaintag and libchaintag-dev.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
install(TARGETS chaintag)
install(DIRECTORY examples DESTINATION share/chaintag)
install(DIRECTORY docs DESTINATION share/doc/chaintag)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/chaintag)
if(CHAINTAG_SERVER)
  install(TARGETS chaintag-server chaintag-client)
  install(DIRECTORY proto/chaintag DESTINATION share/chaintag/proto)
  install(FILES deploy/debian/chaintag.service DESTINATION lib/systemd/system)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/chaintag)
foreach(name core lattice features corpus text scoring store tagger eval dataset optimize trainer)
  install(TARGETS chaintag_${name} EXPORT chaintag-targets)
endforeach()
# tagger.h and train.h, with what they include.
foreach(header
    core/arena core/input_spec core/label_set core/limits core/memory_meter core/model_info core/names
    core/options core/phrases core/ragged core/result core/sequence core/status core/tokenization
    corpus/data_options dataset/dataset_options features/presets tagger/compiled_model tagger/tagger
    trainer/train)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES model/${header}.h DESTINATION include/chaintag/model/${folder})
endforeach()
install(EXPORT chaintag-targets NAMESPACE chaintag:: DESTINATION ${package_folder})
write_basic_package_version_file(chaintag-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/chaintag-config.cmake cmake/dependencies.cmake
  ${PROJECT_BINARY_DIR}/chaintag-config-version.cmake DESTINATION ${package_folder})

file(STRINGS deploy/packages.txt library_packages REGEX "^build +(lib(absl|csv|eigen|expat|fmt|hwy|icu|re2|simdjson|spdlog|xxhash|zstd)|nlohmann|pkg|zlib)")
list(TRANSFORM library_packages REPLACE "^build +" "")
list(JOIN library_packages ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The chaintag maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Sequence labelling with conditional random fields")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libchaintag-dev)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME chaintag)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA
  ${PROJECT_SOURCE_DIR}/deploy/debian/postinst ${PROJECT_SOURCE_DIR}/deploy/debian/prerm)
include(CPack)
