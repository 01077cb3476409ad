# tests/fuzz/fuzz_NAME.c is a libFuzzer target, linked by `make fuzz`. Other builds only compile it,
# with the tests, so that it stays current and the linter knows its flags.
option(FUZZ "Link the fuzzers; needs clang, and fuzzer-no-link in SANITIZE" OFF)

file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
foreach(path ${fuzzers})
  get_filename_component(name ${path} NAME_WE)
  string(REGEX REPLACE "^fuzz_" "fuzz-" target ${name})
  if(FUZZ)
    add_executable(${target} EXCLUDE_FROM_ALL ${path})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${path})
    add_dependencies(test-programs ${target})
  endif()
  target_include_directories(${target} PRIVATE tests)
  target_link_libraries(${target} PRIVATE library)
endforeach()
