cmake_minimum_required(VERSION 3.22)
project(rpcscope VERSION 0.1.0 DESCRIPTION "Per-call latency tracer for NFS and AFS servers" LANGUAGES C CXX)

option(RPCSCOPE_TESTS "Build the unit tests and the fixtures of the live tests" OFF)
option(RPCSCOPE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(RPCSCOPE_WERROR)
    add_compile_options(-Werror)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.1)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(libpcap REQUIRED IMPORTED_TARGET libpcap)
find_package(absl REQUIRED)
find_package(BZip2 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# Nearly every file reads these, so they are precompiled.
set(common_headers <absl/container/flat_hash_map.h> <fmt/core.h> <algorithm> <bitset> <chrono> <deque> <functional>
    <map> <memory> <optional> <set> <span> <string> <variant> <vector>)

add_subdirectory(bpf)
add_subdirectory(user)
add_subdirectory(scripts/packaging)
if(RPCSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
