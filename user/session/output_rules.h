#pragma once

#include <string>
#include <vector>

#include "base/failure.h"
#include "output/io/destination.h"

// What every command that writes several files must keep to.
namespace rpcscope::session {

/// A file that no output may write to.
struct TakenFile {
    std::string by;  ///< "an input", "the recording".
    output::Destination file;
};

/// Throws Failure if the output called `option` would write to one of the taken files, or would replace a
/// recording or a capture, as in "--html nfs.pcap*".
void check_writable(const std::string& option, const output::Destination& destination,
                    const std::vector<TakenFile>& taken);

/// Lets each output be finished although an earlier one has failed.
class Failures {
  public:
    template <typename Action>
    void attempt(Action action) {
        try {
            action();
        } catch (const Failure& failure) {
            add(failure);
        }
    }

    [[nodiscard]] bool empty() const { return causes_.empty(); }
    /// One Failure with every cause and the first hint.
    void throw_if_any() const {
        if (!empty()) throw Failure(causes_, first_hint_);
    }

  private:
    void add(const Failure& failure);

    std::string causes_;
    std::string first_hint_;
};

}  // namespace rpcscope::session
