# Debug sections are unpacked with libdeflate, which is several times faster than libelf's zlib.
target_link_libraries(library PUBLIC deflate)
