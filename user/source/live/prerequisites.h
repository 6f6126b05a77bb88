#pragma once

#include <optional>
#include <string>

#include "base/failure.h"

// What plainly keeps this process on this machine from loading the probes, each with its fix.
namespace rpcscope::source {

constexpr const char* kernel_btf_path = "/sys/kernel/btf/vmlinux";

/// Whether this process has it in effect, in its own user namespace.
bool has_capability(int capability);
/// "none", "integrity" or "confidentiality"; empty if the kernel does not tell.
std::string lockdown_mode();

std::optional<Failure> privilege_obstacle();
std::optional<Failure> btf_obstacle();
std::optional<Failure> lockdown_obstacle();

/// Gives this thread the priority that tracing needs. False if it may not have it.
bool raise_priority();

/// Throws the first obstacle.
void check_prerequisites();

}  // namespace rpcscope::source
