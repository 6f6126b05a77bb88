// blocked_program SCENARIO [LIBRARY]: one thread blocks for good on `stats_lock`, at the end of a known chain
// of calls. It prints "started", and waits for a line of input before it loads anything or starts that
// thread. The thread prints its id and some addresses. The program exits at the end of its input.

#include <alloca.h>
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#if defined(__x86_64__)
#define FRAME_POINTER "rbp"
#else
#define FRAME_POINTER "x29"
#endif

pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;

/// So large that its lock lies in the part of .bss that no file backs.
struct Pool {
    std::array<char, 0x40000> buffers;
    pthread_mutex_t lock;
} pool;

namespace {

const char* scenario;
const char* library_path;

void announce(const void* frame) {
    static void* const heap = std::malloc(1);
    std::printf("%d %p %p %p %p\n", gettid(), static_cast<void*>(&stats_lock), static_cast<void*>(&pool.lock),
                heap, frame);
    std::fflush(stdout);
}

/// Unlike pthread_mutex_lock, syscall() is certain to leave the frame pointer alone.
[[gnu::always_inline]] inline void wait_without_saving_registers() {
    constexpr int locked = 1;
    syscall(SYS_futex, &stats_lock, FUTEX_WAIT_PRIVATE, locked, nullptr);
}

}  // namespace

namespace server {

[[gnu::noinline]] void update_statistics() {
    announce(nullptr);
    pthread_mutex_lock(&stats_lock);
}

[[gnu::noinline]] void handle_request(int size) {
    std::array<char, 1024> buffer{};
    asm volatile("" : : "r"(buffer.data()), "r"(size) : "memory");
    update_statistics();
}

[[gnu::noinline]] void save_frame_pointer() {
    asm volatile("" : : : FRAME_POINTER);
    wait_without_saving_registers();
}

/// alloca() makes the compiler describe this frame by the frame pointer.
[[gnu::noinline]] void variable_frame(bool through_saving_callee) {
    asm volatile("" : : "r"(alloca(std::strlen(scenario))) : "memory");
    announce(__builtin_frame_address(0));
    if (through_saving_callee) save_frame_pointer();
    wait_without_saving_registers();
}

/// With both alloca() and an over-aligned local, GCC on x86-64 describes the frame by DWARF expressions.
[[gnu::noinline]] void realigned_frame() {
    alignas(64) std::array<char, 64> aligned{};
    asm volatile("" : : "r"(alloca(std::strlen(scenario))), "r"(aligned.data()) : "memory");
    announce(nullptr);
    save_frame_pointer();
}

[[noreturn, gnu::noinline]] void never_return() {
    update_statistics();
    std::abort();
}

/// Its return address lies past its own end.
[[gnu::noinline]] void end_with_call() {
    never_return();
}

[[gnu::noinline]] void on_signal(int /*number*/) {
    update_statistics();
}

[[gnu::noinline]] void* worker(void* /*unused*/) {
    const auto is = [](const char* name) { return std::strcmp(scenario, name) == 0; };
    if (is("mutex")) handle_request(getpid());
    if (is("fp-unsaved") || is("fp-saved")) variable_frame(is("fp-saved"));
    if (is("realigned")) realigned_frame();
    if (is("noreturn")) end_with_call();
    if (is("signal") && std::signal(SIGUSR1, on_signal) != SIG_ERR) std::raise(SIGUSR1);
    if (is("library")) {
        void* entry = dlsym(dlopen(library_path, RTLD_NOW), "plugin_entry");
        reinterpret_cast<void (*)(void (*)())>(entry)(update_statistics);
    }
    return nullptr;
}

}  // namespace server

int main(int count, char** arguments) {
    if (count < 2) return 2;
    scenario = arguments[1];
    library_path = arguments[2];
    pthread_mutex_lock(&stats_lock);
    std::puts("started");
    std::fflush(stdout);
    if (std::getchar() == EOF) return 0;
    pthread_t thread{};
    pthread_create(&thread, nullptr, server::worker, nullptr);
    while (std::getchar() != EOF) continue;
    _exit(0);
}
