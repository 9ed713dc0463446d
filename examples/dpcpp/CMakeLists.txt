# cmake -B build -DCMAKE_CXX_COMPILER=icpx && syclink cmake --build build
cmake_minimum_required(VERSION 3.21)
project(squares LANGUAGES CXX)

add_compile_options(-fsycl)
add_link_options(-fsycl)

add_library(kernels STATIC squares.cpp)
add_executable(squares main.cpp)
target_link_libraries(squares PRIVATE kernels)
