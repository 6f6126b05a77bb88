// system_call_loop PROGRESS_FILE
//
// Makes the cheapest system call over and over, until it is told to stop.
#include <unistd.h>

#include <cstdio>

#include "progress.h"

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: system_call_loop PROGRESS_FILE\n", stderr);
        return 1;
    }
    Progress* progress = progress_open(argv[1]);
    constexpr int batch = 100;
    while (!progress_should_stop(progress)) {
        for (int call = 0; call < batch; ++call) getppid();
        progress_add_calls(progress, batch);
    }
}
