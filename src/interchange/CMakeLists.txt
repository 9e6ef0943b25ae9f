# The second library: whatever needs libarrow. Without libarrow and libparquet, everything else still builds and works.
find_package(Arrow CONFIG QUIET)
find_package(Parquet CONFIG QUIET)
if(NOT Arrow_FOUND OR NOT Parquet_FOUND)
  message(STATUS "libarrow or libparquet was not found: building without Parquet and Arrow support")
  return()
endif()

find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE interchange_sources CONFIGURE_DEPENDS *.cc)
list(FILTER interchange_sources INCLUDE REGEX "${second_library_sources}")
add_library(colonnade_interchange MODULE ${interchange_sources})
# The loops over whole columns count on the compiler to vectorize them.
set_source_files_properties(export/vector_source.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_target_properties(colonnade_interchange PROPERTIES PREFIX "")
# The main library's symbols, the codec's among them, are found when the server loads this one.
target_include_directories(colonnade_interchange PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(colonnade_interchange PRIVATE Arrow::arrow_shared Parquet::parquet_shared nlohmann_json::nlohmann_json
                                                    Snappy::snappy postgresql_server
                                                    colonnade_interchange_stamp)
target_link_options(colonnade_interchange PRIVATE -Wl,-Bsymbolic-functions)

install(TARGETS colonnade_interchange LIBRARY DESTINATION ${PG_PKGLIBDIR})
