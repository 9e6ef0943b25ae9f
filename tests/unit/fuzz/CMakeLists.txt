# Each NAME_fuzzer.cc is a program, with its seeds in corpus/NAME. It runs under libFuzzer where FUZZ is on, which needs
# Clang. Otherwise it is a test that replays its corpus.
function(add_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc ${ARGN})
  target_link_libraries(${name}_fuzzer PRIVATE sanitized_codec)
  target_include_directories(${name}_fuzzer PRIVATE ..)
  if(FUZZ)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name}_fuzzer PRIVATE replay.cc)
    add_test(NAME ${name}_corpus COMMAND ${name}_fuzzer ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endfunction()

set(interchange ${PROJECT_SOURCE_DIR}/src/interchange)

add_fuzzer(key_block)
add_fuzzer(numeric)
add_fuzzer(parquet_footer ${interchange}/format/parquet_footer.cc)

add_fuzzer(document)
target_link_libraries(document_fuzzer PRIVATE sanitized_reads)

add_fuzzer(segment)
target_link_libraries(segment_fuzzer PRIVATE sanitized_reads)

add_fuzzer(round_trip)
target_link_libraries(round_trip_fuzzer PRIVATE codec_checks GTest::gtest)

find_package(Arrow CONFIG QUIET)
find_package(Parquet CONFIG QUIET)
if(Arrow_FOUND AND Parquet_FOUND)
  file(GLOB file_sources CONFIGURE_DEPENDS ${interchange}/data/*.cc ${interchange}/format/*.cc
       ${interchange}/parquet/*.cc)
  list(FILTER file_sources EXCLUDE REGEX "(_writer|_threads)\\.cc$")
  add_fuzzer(file ${file_sources} ${interchange}/io/reader.cc ${interchange}/convert/array_vectors.cc
             ${interchange}/convert/word_casts.cc ${interchange}/iceberg/avro.cc ${PROJECT_SOURCE_DIR}/src/vector/simd.cc
             ${PROJECT_SOURCE_DIR}/src/vector/arena.cc ${PROJECT_SOURCE_DIR}/src/vector/growing_array.cc
             ${PROJECT_SOURCE_DIR}/src/vector/huge_pages.cc)
  target_link_libraries(file_fuzzer PRIVATE Arrow::arrow_shared Parquet::parquet_shared Snappy::snappy ZLIB::ZLIB
                                            postgresql_server)
  if(NOT FUZZ)
    target_compile_options(file_fuzzer PRIVATE -O0)  # Arrow's headers are slow to optimize.
  endif()
endif()
