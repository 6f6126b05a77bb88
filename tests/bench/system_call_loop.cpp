// Prints how many of the cheapest system call it makes in about a second, and the nanoseconds that took.
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main() {
    using Clock = std::chrono::steady_clock;
    constexpr long batch = 10000;
    long calls = 0;
    const Clock::time_point start = Clock::now();
    for (; Clock::now() - start < std::chrono::seconds(1); calls += batch) {
        for (long call = 0; call < batch; ++call) getppid();
    }
    std::printf("%ld %ld\n", calls, std::chrono::nanoseconds(Clock::now() - start).count());
}
