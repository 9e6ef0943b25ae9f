# The numbered parts create or replace each object, so one text serves a new installation and every update.
file(GLOB parts CONFIGURE_DEPENDS *.sql)
add_custom_target(extension_scripts ALL)

function(extension_script versions)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/colonnade--${versions}.sql)
  add_custom_command(OUTPUT ${script} COMMAND ${CMAKE_COMMAND} -E cat versions/header.sql ${ARGN} > ${script}
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} DEPENDS versions/header.sql ${ARGN})
  target_sources(extension_scripts PRIVATE ${script})
  install(FILES ${script} DESTINATION ${PG_SHAREDIR}/extension)
endfunction()

extension_script(${PROJECT_VERSION} ${parts} versions/new.sql)
extension_script(0.1--${PROJECT_VERSION} versions/from_0.1.sql ${parts} versions/after_0.1.sql)
install(FILES colonnade.control DESTINATION ${PG_SHAREDIR}/extension)
