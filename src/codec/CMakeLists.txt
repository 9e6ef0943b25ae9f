find_package(hwy 1.3 REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)

file(GLOB_RECURSE codec_sources CONFIGURE_DEPENDS *.cc)
add_library(colonnade_codec STATIC ${codec_sources})
target_include_directories(colonnade_codec PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(colonnade_codec PUBLIC hwy::hwy ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
# Only at this level does GCC vectorize loops of unknown length.
target_compile_options(colonnade_codec PRIVATE $<$<CONFIG:Release>:-O3>)
