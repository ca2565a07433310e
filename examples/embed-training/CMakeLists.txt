cmake_minimum_required(VERSION 4.4)
project(embed-training LANGUAGES C CXX)

find_package(chaintag REQUIRED)
add_executable(embed-training train.cc)
target_link_libraries(embed-training PRIVATE chaintag::trainer)
