find_package(GTest REQUIRED)
find_package(hwy REQUIRED)

# The tests are compiled once, and linked with the codecs twice.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cc)
add_library(codec_test_objects OBJECT ${test_sources})
target_link_libraries(codec_test_objects PRIVATE colonnade_codec GTest::gtest)
target_compile_options(codec_test_objects PRIVATE -O1)
target_compile_definitions(codec_test_objects PRIVATE FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus")

add_executable(codec_test $<TARGET_OBJECTS:codec_test_objects>)
target_link_libraries(codec_test PRIVATE colonnade_codec GTest::gtest_main)
add_test(NAME codec COMMAND codec_test --gtest_brief=1)

# The codecs and the fuzzer's entry point come first, so that the linker keeps their checked inline functions.
get_target_property(codec_sources colonnade_codec SOURCES)
get_target_property(codec_libraries colonnade_codec LINK_LIBRARIES)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(sanitized_codec OBJECT ${codec_sources} fuzz/segment_fuzzer.cc)
target_include_directories(sanitized_codec PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sanitized_codec PRIVATE ${codec_libraries})
target_compile_options(sanitized_codec PRIVATE -O1 ${sanitizers})
target_compile_definitions(sanitized_codec PRIVATE _GLIBCXX_ASSERTIONS)

add_executable(sanitized_codec_test $<TARGET_OBJECTS:sanitized_codec>
               "$<FILTER:$<TARGET_OBJECTS:codec_test_objects>,EXCLUDE,segment_fuzzer>")
target_link_libraries(sanitized_codec_test PRIVATE ${codec_libraries} GTest::gtest_main)
target_link_options(sanitized_codec_test PRIVATE ${sanitizers})
add_test(NAME sanitized_codec COMMAND sanitized_codec_test --gtest_brief=1)
