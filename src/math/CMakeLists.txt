# blst installs no CMake package.
find_library(BLST_LIBRARY blst REQUIRED)
find_path(BLST_INCLUDE_DIR blst.h REQUIRED)

filprove_layer(math PUBLIC filprove_base ${BLST_LIBRARY})
target_include_directories(filprove_math SYSTEM PUBLIC ${BLST_INCLUDE_DIR})
