cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES C CXX)

find_package(chaintag REQUIRED)
add_executable(embed embed.cc)
target_link_libraries(embed PRIVATE chaintag::tagger)
