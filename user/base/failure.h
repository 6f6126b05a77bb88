#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace rpcscope::inline base {

/// An error for the operator: what went wrong, and what to do about it. It ends in exit status 1.
class Failure : public std::runtime_error {
  public:
    Failure(const std::string& cause, std::string hint) : std::runtime_error(cause), hint_(std::move(hint)) {}

    [[nodiscard]] const std::string& hint() const { return hint_; }

  private:
    std::string hint_;
};

/// The command line contradicts itself. It ends in exit status 2.
class UsageFailure : public Failure {
  public:
    using Failure::Failure;
};

}  // namespace rpcscope::inline base
