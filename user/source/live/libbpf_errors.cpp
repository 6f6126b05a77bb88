#include "source/live/libbpf_errors.h"

#include <bpf/libbpf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "base/failure.h"

namespace rpcscope::source {
namespace {

std::string& libbpf_warnings() {
    thread_local std::string warnings;
    return warnings;
}

int keep_warning(libbpf_print_level level, const char* format, va_list arguments) {
    char* text = nullptr;
    if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0) return 0;
    libbpf_warnings() += text;
    std::free(text);
    return 0;
}

}  // namespace

void collect_libbpf_warnings() {
    libbpf_set_print(keep_warning);
    libbpf_warnings().clear();
}

// A verifier's log ends with its reason.
std::string latest_libbpf_warnings() {
    constexpr std::size_t most_shown = 2000;
    const std::string& warnings = libbpf_warnings();
    std::string details = warnings.substr(warnings.size() - std::min(warnings.size(), most_shown));
    if (details.ends_with('\n')) details.pop_back();
    return details;
}

void fail_bpf(const std::string& action, int error) {
    const std::string details = latest_libbpf_warnings();
    const std::string cause = fmt::format("cannot {}: {}", action, std::strerror(error));
    if (error == EPERM) {
        throw Failure(cause,
                      "run it as root, outside a user namespace; kernel lockdown, a seccomp filter or, on "
                      "Linux 5.10 without CAP_SYS_RESOURCE, a low 'ulimit -l' can also forbid BPF");
    }
    if (error == ENOMEM) throw Failure(cause, "try a smaller --buffer-size or --max-connections");
    throw Failure(details.empty() ? cause : cause + "\n" + details,
                  "rpcscope needs Linux 5.10 or later with CONFIG_BPF_EVENTS and CONFIG_FTRACE_SYSCALLS; if "
                  "this is one, please report the text above with the output of uname -a");
}

}  // namespace rpcscope::source
