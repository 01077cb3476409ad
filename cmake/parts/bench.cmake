# bench/NAME.c is a peer that a benchmark compares with, built as bench/NAME.
file(GLOB peers CONFIGURE_DEPENDS bench/*.c)
foreach(path ${peers})
  get_filename_component(name ${path} NAME_WE)
  add_executable(bench-${name} ${path})
  set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY bench)
endforeach()
