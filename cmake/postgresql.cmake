# Finds the server to build for. Defines PG_MAJOR, PG_PKGLIBDIR, PG_SHAREDIR and the target postgresql_server.
find_program(PG_CONFIG pg_config REQUIRED)

function(pg_config variable option)
  execute_process(COMMAND ${PG_CONFIG} ${option} OUTPUT_VARIABLE value OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${value} PARENT_SCOPE)
endfunction()

pg_config(PG_INCLUDEDIR --includedir-server)
pg_config(PG_PKGLIBDIR --pkglibdir)
pg_config(PG_SHAREDIR --sharedir)
pg_config(PG_VERSION --version)

if(NOT PG_VERSION MATCHES "^PostgreSQL (17|18)")
  message(FATAL_ERROR "Colonnade needs PostgreSQL 17 or 18, but ${PG_CONFIG} belongs to ${PG_VERSION}. "
                      "Choose another with -DPG_CONFIG=path/to/pg_config.")
endif()
set(PG_MAJOR ${CMAKE_MATCH_1})
if(NOT EXISTS ${PG_INCLUDEDIR}/postgres.h)
  message(FATAL_ERROR "The server's headers are not in ${PG_INCLUDEDIR}. Install its development package.")
endif()

add_library(postgresql_server INTERFACE)
target_include_directories(postgresql_server SYSTEM INTERFACE ${PG_INCLUDEDIR})

if(PG_MAJOR EQUAL 17)
  # Headers that 18 split off from explain.h.
  foreach(header explain_format explain_state)
    file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/include/commands/${header}.h CONTENT "#include \"commands/explain.h\"\n")
  endforeach()
  # Whatever includes pg/server.h gets the names of 18 too.
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/include/pg/server.h CONTENT
       "#include \"${PROJECT_SOURCE_DIR}/src/pg/server.h\"\n#include \"pg/version/names_17.h\"\n")
  target_compile_options(postgresql_server INTERFACE -iquote${CMAKE_BINARY_DIR}/include)
  # Some switches have a case for a value that only 18 has.
  target_compile_options(postgresql_server INTERFACE -Wno-switch)
endif()
