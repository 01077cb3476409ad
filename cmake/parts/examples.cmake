# Each examples/NAME.c becomes examples/NAME in the build folder.
file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
list(FILTER examples EXCLUDE REGEX "/main\\.c$")
add_library(example-main OBJECT examples/main.c)
foreach(path ${examples})
  get_filename_component(name ${path} NAME_WE)
  add_executable(example-${name} ${path})
  target_compile_options(example-${name} PRIVATE -O2 -g -fno-tree-vectorize)
  target_link_libraries(example-${name} PRIVATE example-main pthread)
  set_target_properties(example-${name} PROPERTIES OUTPUT_NAME ${name}
                                                   RUNTIME_OUTPUT_DIRECTORY examples)
endforeach()
