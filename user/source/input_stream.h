#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace rpcscope::source {

/// The contents of a file or of standard input, with any compression undone whatever the file is called.
/// A file that cannot be read, and compressed data that is corrupt, throw Failure.
class InputStream {
  public:
    /// "-" is standard input.
    explicit InputStream(const std::string& path);
    InputStream(InputStream&&) noexcept;
    InputStream& operator=(InputStream&&) noexcept;
    ~InputStream();

    /// The path, or "standard input".
    [[nodiscard]] const std::string& name() const;
    /// The next bytes, left unread; fewer only at the end. They last until the next call.
    std::span<const std::uint8_t> peek(std::size_t bytes);
    /// Fills `buffer`, and returns less than its size only at the end.
    std::size_t read(std::span<std::uint8_t> buffer);
    /// The end was reached in the middle of a compressed stream.
    [[nodiscard]] bool truncated() const;
    /// Of the file as it is stored. A pipe has none.
    [[nodiscard]] std::optional<std::uint64_t> stored_bytes() const;
    /// Tells of the stored bytes read so far, and then of each further block.
    void watch(std::function<void(std::uint64_t)> on_read);

  private:
    class Reader;

    std::unique_ptr<Reader> reader_;
};

}  // namespace rpcscope::source
