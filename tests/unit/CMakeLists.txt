find_package(GTest REQUIRED)
file(GLOB test_sources CONFIGURE_DEPENDS *.cc)

add_executable(codec_test ${test_sources})
target_link_libraries(codec_test PRIVATE colonnade_codec GTest::gtest_main)
target_compile_options(codec_test PRIVATE -O1)
add_test(NAME codec COMMAND codec_test)
