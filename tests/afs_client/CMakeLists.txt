# A project of its own too, so that the demo can build it without the unit tests' packages.
cmake_minimum_required(VERSION 3.22)
project(afs_client LANGUAGES C)

find_package(Threads REQUIRED)
# The shared library does not export the fileserver's stubs. The static one needs two of Heimdal's
# libraries, which OpenAFS's packages install without their development links.
find_library(AFSRPC_LIBRARY libafsrpc.a REQUIRED)
find_library(HCRYPTO_LIBRARY NAMES hcrypto libhcrypto.so.5 REQUIRED)
find_library(ROKEN_LIBRARY NAMES roken libroken.so.19 REQUIRED)

add_executable(afs_client callbacks.c calls.c main.c options.c)
target_compile_definitions(afs_client PRIVATE AFS_PTHREAD_ENV)
target_link_libraries(afs_client PRIVATE ${AFSRPC_LIBRARY} ${HCRYPTO_LIBRARY} ${ROKEN_LIBRARY} Threads::Threads)
