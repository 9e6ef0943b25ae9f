cmake_minimum_required(VERSION 3.25)
project(colonnade VERSION 0.2 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_FLAGS_SANITIZED "-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")

# PostgreSQL's headers need the first two flags. Float results must not depend on whether the processor can fuse.
add_compile_options(-fno-strict-aliasing -fwrapv -ffp-contract=off -fno-semantic-interposition)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-clobbered)

option(BUILD_TESTING "Offer the C++ tests, as the target unit_test_programs" OFF)
option(COLONNADE_INJECTION_POINTS "Let tests crash the server at chosen points" ${BUILD_TESTING})

include(cmake/postgresql.cmake)
add_subdirectory(src/codec)

# The two libraries share C++ types, so each carries a stamp, and they work together only if these are the same.
file(GLOB_RECURSE stamped_sources CONFIGURE_DEPENDS src/*.cc src/*.h)
add_custom_command(OUTPUT colonnade_build.cc colonnade_interchange_build.cc
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}/src -DOUTPUT_DIR=${PROJECT_BINARY_DIR}
          -DTOOLCHAIN=${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}-${PG_MAJOR}
          -P ${PROJECT_SOURCE_DIR}/cmake/build_stamp.cmake
  DEPENDS ${stamped_sources} cmake/build_stamp.cmake)
add_library(colonnade_stamp OBJECT colonnade_build.cc)
add_library(colonnade_interchange_stamp OBJECT colonnade_interchange_build.cc)
add_dependencies(colonnade_interchange_stamp colonnade_stamp)  # So that the command runs once.
find_package(Snappy REQUIRED)
find_package(ZLIB REQUIRED)
set(second_library_sources "/src/interchange/(export/|format/|functions/|iceberg/|import/|statement/|store/|library)")
add_subdirectory(src/interchange)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX "/src/codec/|${second_library_sources}")
if(PG_MAJOR EQUAL 17)
  list(FILTER sources EXCLUDE REGEX "/(bitmap_(scan|prefetch)|text_copy/[a-z_]+)\\.cc$")
else()
  list(FILTER sources EXCLUDE REGEX "_17\\.cc$")
endif()
add_library(colonnade MODULE ${sources})
target_precompile_headers(colonnade PRIVATE <algorithm> <array> <cmath> <functional> <memory> <numeric> <optional> <span>
                                            <string> <string_view> <vector>)
# The engine's plain loops count on the compiler to vectorize them.
file(GLOB_RECURSE engine_sources src/exec/*.cc src/vector/*.cc src/text_copy/*.cc src/rollup/*.cc
     src/storage/stored_batch.cc src/storage/vector_decoder.cc src/interchange/data/array*.cc
     src/interchange/convert/array_vectors.cc src/interchange/convert/word_casts.cc src/interchange/parquet/*.cc
     src/interchange/scan/*.cc)
set_source_files_properties(${engine_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_target_properties(colonnade PROPERTIES PREFIX "")
# All of the codec, since the second library uses parts that this one may not.
target_link_libraries(colonnade PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,colonnade_codec>" colonnade_stamp postgresql_server
                                        Snappy::snappy ZLIB::ZLIB)
# Calls inside the library bind directly, though a second library may use its symbols too.
target_link_options(colonnade PRIVATE -Wl,-Bsymbolic-functions)

install(TARGETS colonnade LIBRARY DESTINATION ${PG_PKGLIBDIR})
add_subdirectory(sql)

if(COLONNADE_INJECTION_POINTS)
  target_compile_definitions(colonnade PRIVATE COLONNADE_INJECTION_POINTS)
  add_subdirectory(tests/faults)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_custom_target(unit_test_programs)
  if(EXISTS ${PROJECT_SOURCE_DIR}/tests/unit/CMakeLists.txt)
    add_subdirectory(tests/unit EXCLUDE_FROM_ALL)
    get_property(test_targets DIRECTORY tests/unit PROPERTY BUILDSYSTEM_TARGETS)
    add_dependencies(unit_test_programs ${test_targets})
  endif()
endif()
