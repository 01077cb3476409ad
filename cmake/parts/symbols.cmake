# zlib, which libdw depends on already, checks the CRC of a debug link.
target_link_libraries(library PUBLIC z)
