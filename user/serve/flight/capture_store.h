#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"

namespace rpcscope::serve {

/// Why a capture was made. It ends the file's name.
enum class CaptureKind : std::uint8_t {
    slow,   ///< The call ended within it.
    stuck,  ///< The call was still open at its end.
    ended,  ///< The end of a call that an earlier capture left stuck.
};

/// The directory of captures. Its own files are those with a name that it could have given on this host,
/// which this user owns and which start as a recording does. It touches no others.
class CaptureStore {
  public:
    /// Makes the directory if there is none. Throws Failure if it cannot be written.
    CaptureStore(std::string directory, std::uint64_t quota_bytes, std::string_view host);

    [[nodiscard]] bool could_hold(std::uint64_t bytes) const { return bytes <= quota_bytes_; }
    /// Removes its oldest files until `bytes` more fit the quota, and adds them to `removed`. Throws Failure.
    void make_room(std::uint64_t bytes, std::uint64_t& removed) const;
    /// Returns the path, which exists only once the file is complete. Throws Failure.
    std::string save(WallTime call_start, CaptureKind kind, std::string_view recording) const;

  private:
    [[nodiscard]] bool is_own_name(std::string_view name) const;

    std::string directory_;
    std::uint64_t quota_bytes_;
    std::string prefix_;
};

}  // namespace rpcscope::serve
