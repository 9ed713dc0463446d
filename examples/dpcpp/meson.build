project('squares', 'cpp', default_options: ['cpp_std=c++17'])

add_project_arguments('-fsycl', language: 'cpp')
add_project_link_arguments('-fsycl', language: 'cpp')

kernels = static_library('kernels', 'squares.cpp')
executable('squares', 'main.cpp', link_with: kernels)
