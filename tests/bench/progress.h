// A small file that a load shares with the benchmark, which can then read the load's counts at any instant
// without disturbing it. progress.py makes the file, and has the same layout. This is both C and C++.
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct Progress {
    uint64_t calls;  // that have been answered
    uint64_t bytes;  // moved so far, by a load whose calls are too long to count in a short window
    uint64_t should_stop;
    uint64_t longest_seconds;
};

// Exits if it cannot. It also sets an alarm, which ends a load that nobody tells to stop.
static inline struct Progress* progress_open(const char* path) {
    const int file = open(path, O_RDWR);
    void* memory = mmap(NULL, sizeof(struct Progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        fprintf(stderr, "cannot map the progress file %s\n", path);
        exit(1);
    }
    close(file);
    alarm(((struct Progress*)memory)->longest_seconds);
    return (struct Progress*)memory;
}

static inline void progress_add_calls(struct Progress* progress, uint64_t calls) {
    __atomic_fetch_add(&progress->calls, calls, __ATOMIC_RELAXED);
}

static inline void progress_add_bytes(struct Progress* progress, uint64_t bytes) {
    __atomic_fetch_add(&progress->bytes, bytes, __ATOMIC_RELAXED);
}

static inline bool progress_should_stop(const struct Progress* progress) {
    return __atomic_load_n(&progress->should_stop, __ATOMIC_RELAXED) != 0;
}
