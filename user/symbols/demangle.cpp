#include "symbols/demangle.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <ctime>

// The demangler behind __cxa_demangle, in the form that GCC's run-time library has for use in a crash. It
// allocates and locks nothing, so it may be left at any point.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" int __gcclibcxx_demangle_callback(const char* symbol,
                                             void (*take)(const char*, std::size_t, void*), void* context);

namespace rpcscope::symbols {
namespace {

constexpr long longest_demangling_ns = 100'000'000;

struct Demangling {
    enum class Result : std::uint8_t { done, not_mangled, too_large };

    sigjmp_buf way_out;
    std::size_t length = 0;
    std::array<char, std::size_t{64} << 10> text;
};

// NOLINTBEGIN(cert-err52-cpp,*-avoid-setjmp-longjmp): the demangler is C, and has no other way to be stopped.
void take_demangled(const char* part, std::size_t length, void* context) {
    Demangling& work = *static_cast<Demangling*>(context);
    if (length > work.text.size() - work.length) siglongjmp(work.way_out, 1);
    std::memcpy(work.text.data() + work.length, part, length);
    work.length += length;
}

void leave_demangler(int /*signal*/, siginfo_t* cause, void* /*registers*/) {
    if (cause->si_code == SI_TIMER)
        siglongjmp(static_cast<Demangling*>(cause->si_value.sival_ptr)->way_out, 1);
}

// The search for a parameter pack walks the expanded name and prints nothing, so it takes a timer as well.
Demangling::Result run_demangler(const char* symbol, Demangling& work) {
    struct sigaction action {};
    action.sa_sigaction = leave_demangler;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGRTMIN, &action, nullptr);
    sigevent alarm{};
    alarm.sigev_notify = SIGEV_THREAD_ID;
    alarm.sigev_signo = SIGRTMIN;
    alarm.sigev_value.sival_ptr = &work;
    alarm._sigev_un._tid = gettid();
    timer_t timer{};
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &alarm, &timer) != 0) return Demangling::Result::too_large;

    sigset_t alarm_only;
    sigset_t usual;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGRTMIN);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, &usual);
    volatile Demangling::Result result = Demangling::Result::too_large;
    if (sigsetjmp(work.way_out, 1) == 0) {
        const itimerspec once{.it_value = {.tv_nsec = longest_demangling_ns}};
        timer_settime(timer, 0, &once, nullptr);
        const bool is_valid = __gcclibcxx_demangle_callback(symbol, take_demangled, &work) == 0;
        result = is_valid ? Demangling::Result::done : Demangling::Result::not_mangled;
    }
    timer_delete(timer);
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
    return result;
}
// NOLINTEND(cert-err52-cpp,*-avoid-setjmp-longjmp)

}  // namespace

std::optional<std::string> demangle(const std::string& symbol) {
    if (!symbol.starts_with("_Z")) return symbol;
    Demangling work;
    const Demangling::Result result = run_demangler(symbol.c_str(), work);
    if (result == Demangling::Result::too_large) return std::nullopt;
    return result == Demangling::Result::done ? std::string(work.text.data(), work.length) : symbol;
}

}  // namespace rpcscope::symbols
