# Finds the server to build for. Defines PG_PKGLIBDIR, PG_SHAREDIR and the target postgresql_server.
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

if(NOT PG_VERSION MATCHES "^PostgreSQL 18")
  message(FATAL_ERROR "Colonnade needs PostgreSQL 18, but ${PG_CONFIG} belongs to ${PG_VERSION}. "
                      "Choose another with -DPG_CONFIG=path/to/pg_config.")
endif()
if(NOT EXISTS ${PG_INCLUDEDIR}/postgres.h)
  message(FATAL_ERROR "The server's headers are not in ${PG_INCLUDEDIR}. Install its development package.")
endif()

add_library(postgresql_server INTERFACE)
target_include_directories(postgresql_server SYSTEM INTERFACE ${PG_INCLUDEDIR})
