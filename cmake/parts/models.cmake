# The oracle tests in tests/models look into a model through this program.
add_executable(model-probe EXCLUDE_FROM_ALL tests/models/probe.c)
target_link_libraries(model-probe PRIVATE library)
set_target_properties(model-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
add_dependencies(test-programs model-probe)
