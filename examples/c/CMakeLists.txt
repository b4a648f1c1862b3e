cmake_minimum_required(VERSION 3.16)
project(window_post LANGUAGES C)

find_package(filprove 0.1 REQUIRED)

add_executable(window_post window_post.c)
target_link_libraries(window_post PRIVATE filprove::filprove)
