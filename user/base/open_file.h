#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

namespace rpcscope::inline base {

/// A file or directory that stays reachable after it is unlinked, or the process that led to it exits.
class OpenFile {
  public:
    /// Refuses anything but a regular file. A target chooses these paths, and merely opening a FIFO or a
    /// device can block or have effects.
    static std::optional<OpenFile> regular(const std::string& path);
    static std::optional<OpenFile> directory(const std::string& path);

    explicit OpenFile(int descriptor);
    OpenFile(OpenFile&& other) noexcept;
    OpenFile& operator=(OpenFile&& other) noexcept;
    ~OpenFile();

    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] const struct stat& status() const { return status_; }
    /// A path that leads here as long as this object lives.
    [[nodiscard]] std::string path() const;

  private:
    int descriptor_;
    struct stat status_ {};
};

/// Waits for as long as it takes. Returns an errno value, or 0.
int write_all(int descriptor, std::string_view text);

}  // namespace rpcscope::inline base
