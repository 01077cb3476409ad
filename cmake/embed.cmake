# Builds the models and the HTML page's assets into the binary: see src/base/embedded.h.
file(GLOB_RECURSE embedded RELATIVE ${CMAKE_SOURCE_DIR} CONFIGURE_DEPENDS
     models/* src/report/*.html src/report/*.css src/report/*.js)
set(embedded_source ${CMAKE_BINARY_DIR}/embedded.S)
set(table "")
set(texts "")
set(index 0)
foreach(path ${embedded})
  string(APPEND table ".quad .Lpath${index}, .Ltext${index}\n")
  string(APPEND texts ".Lpath${index}: .asciz \"${path}\"\n"
                      ".Ltext${index}: .incbin \"${CMAKE_SOURCE_DIR}/${path}\"\n.byte 0\n")
  set_property(SOURCE ${embedded_source} APPEND PROPERTY OBJECT_DEPENDS ${CMAKE_SOURCE_DIR}/${path})
  math(EXPR index "${index} + 1")
endforeach()
file(CONFIGURE OUTPUT ${embedded_source} CONTENT
".section .data.rel.ro, \"aw\"
.balign 8
.globl embedded_files
embedded_files:
${table}.quad 0, 0
.section .rodata
${texts}.section .note.GNU-stack, \"\", %progbits
")
